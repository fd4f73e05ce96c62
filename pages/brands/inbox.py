from functools import partial

from ewom_core.analyses.brands.options import BrandsOptions
from ewom_core.analyses.brands.pipeline import InboxAnalysis
from ewom_ui import datasets
from ewom_ui.components import export, widgets
from ewom_ui.components.messages import render_notes, render_verdict
from ewom_ui.jobs import DashboardContext
from ewom_ui.views.brands import cards, controls, methodology
from ewom_ui.views.brands.inbox_state import (
    get_inbox_state,
    handle_loaded_corrections,
    render_corrections,
)

handle_loaded_corrections()
baseline, scoring = controls.render_brand_inputs()
mentions = baseline.mentions
options, weights = controls.render_inbox_controls(baseline)
inbox_state = get_inbox_state()
resolved_rows = frozenset(inbox_state.resolved_rows)
inbox = InboxAnalysis(mentions, options, weights, resolved_rows, DashboardContext())

render_verdict(inbox.verdict)
widgets.render_data_warnings(mentions.corpus.posts)
reply_note = "Posts that have a reply are hidden. Show them under Filters."
render_notes([reply_note, *inbox.notes] if options.unanswered else inbox.notes)

command = datasets.build_command(
    "brands",
    BrandsOptions(**scoring, weights=weights.overrides),
    demo_name=controls.DEMO_NAME,
    extra_arguments=("-o", "brands.xlsx"),
)
views = {
    "To answer": partial(cards.render_queue, inbox, inbox_state, is_resolved=False),
    "Ticked off": partial(cards.render_queue, inbox, inbox_state, is_resolved=True),
    "Your labels": partial(render_corrections, inbox_state),
    "How this works": partial(methodology.render_urgency_methodology, inbox, command),
}
widgets.render_tabs(views, key="inbox_view")
export.render_downloads(lambda: inbox.result, "inbox", None)
