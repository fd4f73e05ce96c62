from ewom_ui.components import widgets
from ewom_ui.views.embeddings import bilstm_tab, lecture_chain_tab, similarity_tabs, word2vec_tab

TABS = {
    "Neighbours": similarity_tabs.render_neighbors_tab,
    "Analogies": similarity_tabs.render_analogies_tab,
    "Map": similarity_tabs.render_word_map_tab,
    "Sentences": similarity_tabs.render_sentences_tab,
    "Train Word2Vec": word2vec_tab.render_word2vec_tab,
    "Inside the BiLSTM": bilstm_tab.render_bilstm_tab,
    "The lecture's chain": lecture_chain_tab.render_lecture_chain_tab,
}

widgets.render_tabs(TABS, key="embeddings")
