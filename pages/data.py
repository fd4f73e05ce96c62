from functools import partial

import streamlit as st

from ewom_core.data.dataset import (
    DATE_ONLY_COLUMN,
    ROW_INDEX_COLUMN,
    SPLIT_FLAG_COLUMN,
    Dataset,
    DatasetKind,
)
from ewom_core.data.sources.saved_datasets import save_dataset
from ewom_core.data.summaries import inspect_dataset
from ewom_core.display_names import get_display_name, get_role_name
from ewom_core.export.files import to_csv_bytes
from ewom_core.sentiment.scoring import infer_domain
from ewom_ui import access, datasets, jobs, menu
from ewom_ui.components import export, widgets
from ewom_ui.components.messages import (
    escape_markdown,
    render_error,
    render_verdict,
    show_user_errors,
)
from ewom_ui.state import get_state
from ewom_ui.views.data import corrections, sources

PREVIEW_ROW_COUNT = 200
MAX_SUGGESTED_PAGES = 5


def render_findings(dataset: Dataset) -> None:
    """Render the findings of ``dataset``, warnings first, with their examples and fixes."""
    findings = sorted(
        dataset.audit.findings,
        key=lambda finding: (not finding.affects_results, not finding.left_out),
    )
    for index, finding in enumerate(findings):
        is_warning = finding.affects_results or finding.left_out
        icon = ":orange[:material/warning:]" if is_warning else ":gray[:material/info:]"
        message_area, action_area = st.columns([3, 2], vertical_alignment="center")
        message_area.markdown(
            f"{icon} **{get_display_name(finding.code)}.** {escape_markdown(finding.message)}"
        )
        with action_area.container(horizontal=True, horizontal_alignment="right", gap="xsmall"):
            if finding.examples is not None:
                with st.popover("Examples", size="small"):
                    widgets.render_table(
                        finding.examples.drop(ROW_INDEX_COLUMN, strict=False),
                        "Rows with this finding",
                        raw_headers=True,
                        width=760,
                    )
            widgets.render_fixes(dataset, finding, str(index))


def render_audit(dataset: Dataset) -> None:
    """Render the row counts, roles and findings of ``dataset``."""
    render_verdict(inspect_dataset(dataset).verdict, key_suffix=dataset.kind)
    st.markdown(
        " ".join(
            f":violet-badge[{get_role_name(role)}] {escape_markdown(column)} &nbsp;"
            for role, column in dataset.roles.items()
        )
    )
    render_findings(dataset)


def render_preview(dataset: Dataset) -> None:
    """Render the first rows of the tidy table of ``dataset``."""
    rows = (
        dataset.rows.drop(ROW_INDEX_COLUMN, DATE_ONLY_COLUMN, SPLIT_FLAG_COLUMN, strict=False)
        .head(PREVIEW_ROW_COUNT)
        .collect()
    )
    st.caption(f"The first {rows.height:,} rows, as the other pages see them:")
    display_rows = rows.rename(
        {role: get_role_name(role) for role in ("high", "low")}, strict=False
    )
    widgets.render_table(
        display_rows, f"The first rows of the {dataset.kind}", {"volume": "%,d"}, height=280
    )


def suggest_pages(loaded: dict[DatasetKind, Dataset]) -> list[str]:
    """Return the titles of the first pages whose required roles and tables are in ``loaded``."""
    posts = loaded["posts"]

    def has_roles(*roles: str) -> bool:
        return set(roles) <= set(posts.columns)

    is_stock_data = has_roles("time") and (
        "prices" in loaded or jobs.DashboardContext().run(infer_domain, posts) == "finance"
    )
    is_applicable = {
        "Pulse": is_stock_data,
        "Regression": is_stock_data,
        "Sales forecast": "sales" in loaded,
        "Monitor": not is_stock_data,
        "Inbox": not is_stock_data and has_roles("text"),
        "Response simulator": has_roles("rating", "time"),
        "Helpfulness": has_roles("text", "helpful_votes"),
        "Recommender": has_roles("text", "rating", "author"),
        "Models": has_roles("text", "label"),
        "TF-IDF": has_roles("text"),
    }
    return [title for title, applies in is_applicable.items() if applies][:MAX_SUGGESTED_PAGES]


def render_save_form(dataset: Dataset) -> None:
    """Render the form that saves ``dataset`` under a name on this computer."""
    with (
        st.popover("Keep on this computer", icon=":material/save:"),
        st.form(f"keep-{dataset.kind}", border=False),
    ):
        name = st.text_input("Name", dataset.name)
        overwrite = st.checkbox("Replace a saved dataset of that name")
        if st.form_submit_button("Keep"):
            with show_user_errors():
                save_dataset(dataset, name, replace=overwrite)
                st.success("Kept. Find it under Saved.")


def render_loaded_table(kind: DatasetKind) -> None:
    """Render the audit, corrections, preview and buttons of the session's table of ``kind``."""
    table, dataset = get_state().tables[kind], get_state().datasets.get(kind)
    if dataset:
        render_audit(dataset)
        if dataset.unmapped_labels or dataset.options.labels:
            corrections.render_labels_form(dataset)
    else:
        render_error(get_state().read_errors[kind])

    expander = st.expander(
        "Correct the columns, dates or time zone",
        dataset is None,
        key=f"correct-{table.token}",
        icon=":material/edit:",
        on_change="rerun",
    )
    if expander.open:
        with expander, show_user_errors():
            context = jobs.DashboardContext(partition=kind)
            preview = context.run(corrections.preview_loaded_table, kind, table)
            widgets.render_table(
                preview.rows.head(5), "The first rows as they are in the file", raw_headers=True
            )
            corrections.render_corrections_form(kind, preview, dataset)

    if dataset:
        render_preview(dataset)
    with st.container(horizontal=True):
        if dataset:
            export.render_download(
                "Tidy table",
                partial(to_csv_bytes, dataset.rows.drop(ROW_INDEX_COLUMN)),
                f"{kind}.csv",
            )
            if access.is_private():
                render_save_form(dataset)
        st.button(
            "Remove",
            icon=":material/delete:",
            key=f"remove-{kind}",
            on_click=datasets.remove_table,
            args=[kind],
        )


tabs = {
    "Upload": sources.render_upload_tab,
    "Paste": sources.render_paste_tab,
    "Public data": sources.render_catalog_tab,
    "Live feeds": sources.render_feed_tab,
}
if access.is_private():
    tabs |= {"Large file or folder": sources.render_path_tab, "Saved": sources.render_saved_tab}
widgets.render_tabs(tabs, key="source")
sources.render_upload_errors()

if "posts" in get_state().datasets:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Next:**", width="content")
        for title in suggest_pages(get_state().datasets):
            st.page_link(menu.create_page(title), label=f"Open {title}")

with st.container(key="tables"):
    for kind in sorted(get_state().tables, key=lambda kind: kind != "posts"):
        st.header(kind.capitalize(), anchor=False)
        render_loaded_table(kind)

if not get_state().tables:
    st.header("Until then, the demo", anchor=False)
    st.markdown(
        ":orange-badge[Simulated data] Ten fictional stocks over a year. Your file needs a text "
        "column; for the Markets pages, also times and tickers (or cashtags such as \\$ACME)."
    )
    for demo_dataset in datasets.get_demo("stocks").values():
        render_audit(demo_dataset)
        render_preview(demo_dataset)
