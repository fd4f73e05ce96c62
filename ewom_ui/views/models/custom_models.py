"""The tabs that train a model on the user's labels, and save, load or remove custom models."""

import uuid
from dataclasses import dataclass, field
from functools import partial
from typing import get_args

import streamlit as st

from ewom_core.data.dataset import Dataset
from ewom_core.sentiment.models.registry import load_model
from ewom_core.sentiment.models.serialization import (
    MODEL_FILE_SUFFIX,
    deserialize_model,
    is_serializable,
    serialize_model,
)
from ewom_core.sentiment.options import TrainingMethod, TrainOptions
from ewom_core.sentiment.training.pipeline import (
    EpochMetrics,
    TrainingOutput,
    plot_epoch_losses,
    run_train,
)
from ewom_ui import access, datasets, menu, model_registry
from ewom_ui.components import export, sidebar, widgets
from ewom_ui.components.messages import (
    escape_markdown,
    render_notes,
    render_verdict,
    show_user_errors,
)
from ewom_ui.components.options import get_options, render_option
from ewom_ui.jobs import DashboardContext
from ewom_ui.state import get_component_state

_METHOD_CAPTIONS = {
    "linear": "Words and word pairs. Seconds.",
    "bilstm": "The lecture's network. About a minute.",
    "transformer": "Usually the best. Minutes, and one download.",
    "svm": "On seven engineered features. Seconds.",
    "dan2": "The paper's network on those features. Seconds.",
}


class LossCurve:
    """An ``on_epoch`` callback that collects the losses of one run, and renders them so far.

    It is keyed by identity, so a stage that receives it runs once for each instance.
    """

    def __init__(self) -> None:
        self._epochs: list[EpochMetrics] = []

    def __call__(self, epoch: EpochMetrics) -> None:
        self._epochs.append(epoch)

    def render_chart(self) -> None:
        """Render the losses of the completed epochs, if there are any."""
        if epochs := self._epochs.copy():  # The training thread appends to the list.
            widgets.render_chart(plot_epoch_losses(epochs), "Loss so far", key=uuid.uuid4().hex)


@dataclass(slots=True)
class TrainingRequest:
    """The inputs at one click of Train, and the ``output`` once training has finished."""

    posts: Dataset
    options: TrainOptions
    name: str
    command: str | None
    loss_curve: LossCurve = field(default_factory=LossCurve)
    output: TrainingOutput | None = None


@dataclass(slots=True)
class TrainingState:
    """The session's latest training request, which outlives reruns."""

    request: TrainingRequest | None = None

    def clear_request(self) -> None:
        """Discard the request, so that a rerun does not train again."""
        self.request = None


def render_training_tab() -> None:
    """Render the training form, then the progress or the result of the latest request."""
    training = get_component_state(TrainingState)
    request = training.request = _render_training_form() or training.request
    if request is None:
        return
    if request.output is None:
        curve = request.loss_curve
        context = DashboardContext(
            on_abort=training.clear_request, render_progress=curve.render_chart
        )
        request.output = run_train(
            {"posts": request.posts}, request.options, context, name=request.name, on_epoch=curve
        )
        model_registry.add_model(request.output.model)
    _render_training_result(request, request.output)


def _render_training_form() -> TrainingRequest | None:
    """Render the training options. Return a request if Train was clicked."""
    posts = datasets.get_posts()
    sidebar.render_data_badge(posts)
    with datasets.show_demo_offer_on_error():
        posts.require_roles("text", "label", operation="Training a model")
    domain, filters = sidebar.select_domain(posts), sidebar.select_filters(posts)
    # A shared server downloads no model by name, and a transformer needs a base model.
    methods = [
        method
        for method in get_args(TrainingMethod)
        if method != "transformer" or access.is_private()
    ]
    captions = [_METHOD_CAPTIONS[method] for method in methods]
    method = render_option(
        TrainOptions, "method", st.radio, choices=methods, captions=captions, horizontal=True
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        default_name = f"my {method} {len(model_registry.get_custom_models()) + 1}"
        name = st.text_input("Name", default_name, max_chars=40, width=240).strip()
        render_option(TrainOptions, "pooling", disabled=method != "bilstm", width=180)
        if not st.button("Train", type="primary", icon=":material/play_arrow:"):
            return None
    model_registry.validate_model_name(name)
    options = get_options(TrainOptions, method=method, domain=domain, filters=filters)
    save_arguments = ["--save", _to_file_name(name)]
    command = datasets.build_command("train", options, extra_arguments=save_arguments)
    return TrainingRequest(posts, options, name, command)


def _render_training_result(request: TrainingRequest, output: TrainingOutput) -> None:
    """Render the verdict, charts, held-out scores and downloads of the model in ``output``."""
    model, result = output.model, output.result
    message = f"“{model.name}”, trained on {request.posts.name}, is now offered on every page."
    st.success(escape_markdown(message), icon=":material/check_circle:")
    render_verdict(result.verdict)
    render_notes(result.notes)
    left, right = st.columns(2)
    with left.container(border=True, height="stretch"):
        if "loss" in result.figures:
            st.subheader("Loss by epoch", anchor=False)
            widgets.render_chart(result.figures["loss"], "Training and validation loss")
        else:
            st.subheader("Recall by class", anchor=False)
            widgets.render_chart(result.figures["recall"], "Recall of each class by each model")
            st.page_link(menu.create_page("Feature engineering"), label="See and edit the features")
    with right.container(border=True, height="stretch"):
        st.subheader("On held-out texts, beside the baselines", anchor=False)
        widgets.render_chart(result.figures["scores"], "Macro F1 of the model and the baselines")
    classes = result.frames["classes"]
    formats = dict.fromkeys(classes.columns, "%.3f")
    widgets.render_table(classes, "Held-out scores by class", formats)
    model_download = partial(serialize_model, model), _to_file_name(model.name)
    export.render_downloads(result, "training", request.command, {"The model": model_download})


def render_custom_models_tab() -> None:
    """List the session's custom models, and render the forms that load more."""
    st.caption("Your models last as long as this browser tab. Download one to keep it.")
    for name, model in model_registry.get_custom_models().items():
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(f"**{escape_markdown(name)}**", width="stretch")
            if is_serializable(model):
                content = partial(serialize_model, model)
                export.render_download("Download", content, f"{name}{MODEL_FILE_SUFFIX}")
            st.button("Remove", key=f"remove-{name}", on_click=_remove_model, args=[name])
    _render_upload_form()
    if access.is_private():
        _render_hugging_face_form()


def _to_file_name(model_name: str) -> str:
    return model_name.removesuffix(MODEL_FILE_SUFFIX) + MODEL_FILE_SUFFIX


def _remove_model(name: str) -> None:
    model_registry.get_custom_models().pop(name, None)


def _render_upload_form() -> None:
    """Render a form that adds an uploaded model file to the session's models."""
    with st.form("saved model", clear_on_submit=True):
        file = st.file_uploader(f"A saved model ({MODEL_FILE_SUFFIX} file)", MODEL_FILE_SUFFIX)
        if st.form_submit_button("Load the file") and file:
            with show_user_errors():
                model = deserialize_model(file.getvalue(), untrusted=not access.is_private())
                model_registry.add_model(model)
                st.rerun()


def _render_hugging_face_form() -> None:
    """Render a form that adds a Hugging Face classifier to the session's models."""
    with st.form("hugging face"):
        name = st.text_input(
            "A Hugging Face classifier, by name or directory",
            placeholder="distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        ).strip()
        class_names = st.text_input(
            "Its classes in order, only if it does not name them",
            placeholder="negative, neutral, positive",
        )
        if st.form_submit_button("Load the classifier") and name:
            labels = {
                str(index): label.strip()
                for index, label in enumerate(class_names.split(","))
                if label.strip()
            }
            with (
                show_user_errors(),
                st.spinner("Loading. The first time, this is a download.", show_time=True),
            ):
                model = load_model(f"hf:{name.removeprefix('hf:')}", labels=labels)
                model_registry.add_model(model)
                st.rerun()
