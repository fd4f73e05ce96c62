"""The download locations of the catalog. The files of one table are keyed by part name."""

from ewom_core.data.sources.downloads import GitHubFile, KaggleFile

_LECTURE_KAGGLE_DATASET = "equinxx/stock-tweets-for-sentiment-analysis-and-prediction"
LECTURE_FILES = {
    "posts": KaggleFile(_LECTURE_KAGGLE_DATASET, "stock_tweets.csv"),
    "prices": KaggleFile(_LECTURE_KAGGLE_DATASET, "stock_yfinance_data.csv"),
}

LECTURE_LABELED_FILES = {
    "posts": GitHubFile(
        "SaumitraTandon/Stock-Tweets-Sentiment-Analysis",
        "395e851141ba2c9ef5ce86e43eb342774c332dc8",
        "tweets_labelled_09042020_16072020.csv",
        "db2e8d0df83360b3672ce1da1f1dd02814667e4fd8389af8c8dcf1d500bb302a",
    )
}

FINANCIAL_NEWS_FILES = {
    "train": GitHubFile(
        "mikey-joyce/hadoop_setup",
        "244e9edeb797f44802fe5aa6bc9d9cbbd752a07a",
        "data/6.zip",
        "71aa99d0d37feced03c999ec23b5b25302c92f39d69b6acb0a37aa076c5420e8",
        member="6/6_train.csv",
    ),
    "validation": GitHubFile(
        "AI4Finance-Foundation/FinGPT",
        "ec315843886de0906692782090127d37f5400d60",
        "fingpt/FinGPT_RAG/multisource_retrieval/data/sent_valid.csv",
        "31ea8274c98b52212daa68f2fb962811bf1913c1efe51b99765c8e2311806de6",
    ),
}

AIRLINE_FILES = {
    "posts": GitHubFile(
        "satyajeetkrjha/kaggle-Twitter-US-Airline-Sentiment-",
        "3917cf4dd82acd1604b497d6001a9ea65e2a4b6d",
        "Tweets.csv",
        "ea94b23f41892b290dec3330bb8cf9cb6b8bc669eaae5f3a84c40f7b0de8f15e",
    )
}

SEMEVAL_FILES = {
    part: GitHubFile(
        "cbaziotis/datastories-semeval2017-task4",
        "faeee5fd1c2cf38e32179a4676dff53ae01adfa8",
        f"dataset/Subtask_CE/{path}",
        sha256,
    )
    for part, path, sha256 in [
        (
            "2016 train",
            "downloaded/twitter-2016train-CE.tsv",
            "64ceee30a7906a1a76bad12afc4946d6b06c0f8b325a47b7f3a49aa08e54cfad",
        ),
        (
            "2016 dev",
            "downloaded/twitter-2016dev-CE.tsv",
            "4526f6eacaf4c2f2fb3c0a4db8749abfa28867075cbe1c2e4bc175ad414de9ae",
        ),
        (
            "2016 devtest",
            "downloaded/twitter-2016devtest-CE.tsv",
            "20670c6fb07a49a2e766cc0ec146f5312dee72422b0ead100f87f4fb442a4c5e",
        ),
        (
            "2016 test",
            "downloaded/twitter-2016test-CE.tsv",
            "4bc16a90eddda891f52b4ff605bf802f54674a6fae4dae2e346b248b1a9a56fa",
        ),
        (
            "2017 test",
            "gold/SemEval2017-task4-test.subtask-CE.english.txt",
            "e6d12099358a67dcf96ac4f1b4aefd82db4c68d0a66f923a30fdb85e8296752b",
        ),
    ]
}

APP_REVIEW_FILES = {
    app: GitHubFile(
        "jennifernha/NLP-App-Reviews-Sentiment-Analysis",
        "bcb7f6e0cb9159ceeab649f63fac3ca86b49af68",
        f"data/{path}",
        sha256,
    )
    for app, path, sha256 in [
        (
            "Caviar",
            "caviar-order-food-delivery.csv",
            "34096c1dd3094ade9e71ac6f2fb7c4ef87a7b68ca64d429bb41cff5ff348c32e",
        ),
        (
            "Deliveroo",
            "deliveroo-food-delivery.csv",
            "86270aefb21fb5f016be8b9c75b10c0680320691f7c247807525410f7a8e69f0",
        ),
        (
            "foodpanda",
            "foodpanda-food-delivery.csv",
            "025744ad53d355cd53c4cf770e519937253f7846e4cd25e00b51e0c7911ce471",
        ),
        (
            "Seamless",
            "seamless-local-food-delivery.csv",
            "3473842fc036cbb6aee05d8123eac181543324d88c6fdc9d8acc44560a23e7e6",
        ),
        (
            "Toast",
            "toast-takeout-delivery.csv",
            "4d2eb8d73b007d32f012acdac9c5f6640b14f61805d745f2c9c9d4a4cf00a742",
        ),
        (
            "Zomato",
            "zomato-food-delivery-dining.csv",
            "ec5d9c1db025cb78b1c1da14de7a80901ce96248c4b96581333b2179a21f1b36",
        ),
    ]
}
