"""Rebuild the weights of ``accurate``: ``python -m training.accurate DATA_DIRECTORY``.

Completed steps are skipped and an interrupted step resumes, so the command can be run again.
"""

import argparse
import math
from pathlib import Path

STEPS = ("label", "generate", "gather", "teach", "distil", "ship")


def main() -> None:
    """Run the steps named on the command line, in the order of ``STEPS``."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory of the public datasets")
    parser.add_argument("--run", type=Path, default=Path("training/runs/accurate"))
    parser.add_argument("--output", type=Path, default=Path("ewom_core/sentiment/weights/accurate"))
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--generator", default="openai-community/gpt2")
    parser.add_argument("--generated", type=int, default=385_000, help="posts to generate")
    parser.add_argument("--teacher", default="FacebookAI/roberta-large")
    parser.add_argument("--teacher-seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--student", default="intfloat/e5-small-v2")
    parser.add_argument("--student-passes", type=float, default=9.0)
    parser.add_argument("--effort", type=float, default=1.0, help="scales all training, for trials")
    parser.add_argument("--minutes", type=float, default=math.inf, help="per teacher or student")
    arguments = parser.parse_args()
    run_directory, steps, effort = arguments.run, arguments.steps, arguments.effort
    run_directory.mkdir(parents=True, exist_ok=True)

    # Each step imports its own libraries: the GPU steps need neither Polars nor the datasets.
    if "label" in steps and not (run_directory / "labelled.parquet").exists():
        from training.accurate.corpus import write_labeled_rows

        write_labeled_rows(arguments.data, run_directory)
    if "generate" in steps:
        from training.accurate.generator import generate_posts

        generate_posts(
            run_directory, base=arguments.generator, count=arguments.generated, passes=effort
        )
    if "gather" in steps and not (run_directory / "transfer.parquet").exists():
        from training.accurate.corpus import write_transfer_corpus

        write_transfer_corpus(arguments.data, run_directory)
    for seed in arguments.teacher_seeds:
        if "teach" in steps and not (run_directory / f"teacher-{seed}.npy").exists():
            from training.accurate.teacher import train_teacher

            train_teacher(
                run_directory,
                base=arguments.teacher,
                seed=seed,
                passes=effort,
                minutes=arguments.minutes,
            )
    if "distil" in steps and not (run_directory / "student/weights.safetensors").exists():
        from training.accurate.student import distill_student

        distill_student(
            run_directory,
            base=arguments.student,
            passes=arguments.student_passes * effort,
            minutes=arguments.minutes,
        )
    if "ship" in steps:
        from training.accurate.export import export_student

        export_student(arguments.data, run_directory, arguments.output)


if __name__ == "__main__":
    main()
