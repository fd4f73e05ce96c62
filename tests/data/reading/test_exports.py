"""A sample in the format of each vendor's export loads without options."""

# ruff: noqa: E501

import json

import pytest

TEXT = "Strong quarter, and the outlook is better"
ISO = "2024-03-05T14:30:00.000Z"
NAIVE_TIME = "2024-03-05 14:30:00"
TWITTER_TIME = "Tue Mar 05 14:30:00 +0000 2024"
EPOCH = 1709649000
ID = "1764000000000000001"


def to_json_lines(*records):
    return "\n".join(map(json.dumps, records))


def to_csv(cells, separator=","):
    return separator.join(cells) + "\n" + separator.join(f'"{v}"' for v in cells.values()) + "\n"


X_PAGE = {
    "data": [
        {
            "id": ID, "text": "Strong quarter, and…", "note_tweet": {"text": TEXT},
            "created_at": ISO, "author_id": "7", "referenced_tweets": [{"type": "quoted", "id": "1"}],
            "public_metrics": {"like_count": 3, "retweet_count": 2},
        }
    ],
    "includes": {"users": [{"id": "7", "username": "ann"}], "tweets": [{"text": "a"}, {"text": "b"}]},
    "meta": {"result_count": 1},
}  # fmt: skip
BY_ANN = {"id": ID, "author": "ann", "likes": 3}

# fmt: off
POSTS = {
    "x_api": (json.dumps(X_PAGE, indent=2), BY_ANN | {"reposts": 2, "is_repost": False}),
    "twarc_pages": (to_json_lines(X_PAGE, {"meta": {"result_count": 0}}), BY_ANN),
    "twarc_csv": (
        to_csv({"id": ID, "conversation_id": "1", "author.created_at": "2010-01-01T00:00:01.000Z",
               "created_at": ISO, "text": TEXT + r"\n", "author_id": "7", "author.username": "ann",
               "author.public_metrics.followers_count": 9, "public_metrics.like_count": 3,
               "referenced_tweets.retweeted.id": "5"}),
        BY_ANN | {"followers": 9, "is_repost": True}),
    "x_archive": (
        "window.YTD.tweets.part0 = " + json.dumps([{"tweet": {
            "id_str": ID, "full_text": TEXT, "created_at": TWITTER_TIME, "favorite_count": "3"}}], indent=1),
        {"id": ID, "likes": 3}),
    "snscrape": (
        to_json_lines({"_type": "Tweet", "id": int(ID), "date": "2024-03-05T14:30:00+00:00",
               "rawContent": TEXT, "renderedContent": "other", "user": {"username": "ann"},
               "likeCount": 3, "retweetedTweet": {"id": 5, "rawContent": "x"}}),
        BY_ANN | {"is_repost": True}),
    "snscrape_csv": (to_csv({"Datetime": NAIVE_TIME, "Tweet Id": ID, "Text": TEXT, "Username": "ann"}), {"id": ID}),
    "apify": (
        to_csv({"id": ID, "text": "Strong…", "fullText": TEXT, "createdAt": TWITTER_TIME, "likeCount": 3,
               "isRetweet": "false", "author/userName": "ann", "author/followers": "1,200"}),
        BY_ANN | {"followers": 1200, "is_repost": False}),
    "stocktwits": (
        json.dumps({"symbol": {"id": 1, "symbol": "ACME", "title": "Acme"}, "cursor": {"more": True},
                    "messages": [{"id": int(ID), "body": TEXT, "created_at": ISO, "likes": {"total": 3},
                                  "user": {"username": "ann"}, "symbols": [{"symbol": "ACME", "title": "Acme"}],
                                  "entities": {"sentiment": {"basic": "Bullish"}}}]}),
        BY_ANN | {"subject": "ACME", "label": "positive"}),
    "reddit_dump": (
        to_json_lines({"id": ID, "author": "ann", "subreddit": "stocks", "score": 3, "created": EPOCH + 28800,
               "created_utc": f"{EPOCH}.0", "body": TEXT}),
        BY_ANN),
    "reddit_listing": (
        json.dumps({"kind": "Listing", "data": {"after": None, "children": [{"kind": "t3", "data": {
            "id": ID, "author": "ann", "score": 3, "created_utc": EPOCH, "title": "News", "selftext": TEXT}}]}}),
        BY_ANN | {"title": "News"}),
    "bluesky": (
        json.dumps({"cursor": "1", "posts": [{"uri": "at://a/1", "author": {"handle": "ann"}, "likeCount": 3,
                    "record": {"text": TEXT, "createdAt": ISO}, "indexedAt": "2024-03-06T00:00:01Z"}]}),
        BY_ANN | {"id": "at://a/1"}),
    "brandwatch": (
        "\ufeffReport:,Mentions\nBrand:,Acme\nFrom:,Tue Mar 05 2024\nTo:,Wed Mar 06 2024\nLabel:,\n\n"
        + to_csv({"Query Id": "1", "Query Name": "Acme", "Date": NAIVE_TIME + ".0", "Title": "", "Snippet": "Strong",
                 "Sentiment": "positive", "Author": "ann", "Full Text": TEXT, "Resource Id": ID,
                 "Thread Entry Type": "share", "X Likes": 3}),
        BY_ANN | {"subject": "Acme", "label": "positive", "is_repost": True}),
    "meltwater": (
        to_csv({"Date": "05-Mar-2024 02:30PM", "Headline": "", "Opening Text": TEXT, "Hit Sentence": "",
               "Influencer": "@ann", "Country": "France", "Sentiment": "Neutral", "Input Name": "Acme",
               "Tweet Id": ID, "Twitter Screen Name": "ann"}, "\t").encode("utf-16"),
        {"id": ID, "author": "ann", "subject": "Acme", "place": "France", "label": "neutral"}),
    "play_console": (
        to_csv({"Package Name": "com.acme", "Review Last Update Date and Time": "2024-04-01T10:00:00Z",
               "Review Submit Date and Time": ISO, "Star Rating": 4, "Review Title": "", "Review Text": TEXT,
               "Developer Reply Date and Time": ISO, "Developer Reply Text": "Thanks"}).encode("utf-16"),
        {"subject": "com.acme", "rating": 4, "reply_text": "Thanks", "reply_time": NAIVE_TIME}),
    "play_scraper": (
        to_csv({"reviewId": ID, "userName": "ann", "content": TEXT, "score": 4, "thumbsUpCount": 2,
               "at": NAIVE_TIME, "replyContent": "Thanks", "repliedAt": NAIVE_TIME}),
        {"id": ID, "rating": 4, "helpful_votes": 2, "reply_text": "Thanks", "reply_time": NAIVE_TIME}),
    "app_store_scraper": (
        to_csv({"": 0, "date": NAIVE_TIME, "review": TEXT, "rating": 4, "title": "Good",
               "developerResponse": r"{'id': 1, 'body': 'We\'re glad', 'modified': '2024-03-05T14:30:00Z'}"}),
        {"rating": 4, "title": "Good", "reply_text": "We're glad", "reply_time": NAIVE_TIME}),
    "outscraper": (
        to_csv({"name": "Acme Inn", "rating": 3.9, "review_id": ID, "author_title": "ann", "review_text": TEXT,
               "review_rating": 4, "review_datetime_utc": "03/05/2024 14:30:00", "review_timestamp": EPOCH,
               "owner_answer": "Thanks", "owner_answer_timestamp": EPOCH}),
        {"subject": "Acme Inn", "author": "ann", "rating": 4, "reply_time": NAIVE_TIME}),
    "outscraper_json": (
        json.dumps([{"name": "Acme Inn", "rating": 3.9, "reviews": 80, "reviews_data": [
            {"review_text": TEXT, "review_rating": 4, "review_timestamp": EPOCH}]}]),
        {"subject": "Acme Inn", "rating": 4}),
    "google_maps": (
        to_csv({"title": "Acme Inn", "placeId": "p", "totalScore": 3.9, "description": "A fine old inn by the sea",
               "name": "ann", "text": TEXT, "stars": 4, "scrapedAt": "2024-06-01T10:00:00Z", "publishedAtDate": ISO}),
        {"subject": "Acme Inn", "author": "ann", "rating": 4}),
    "trustpilot": (
        to_csv({"Review Id": ID, "Review Created (UTC)": NAIVE_TIME, "Review Username": "ann", "Review Title": "Good",
               "Review Content": TEXT, "Review Stars": 4, "Location Name": "Acme", "Company Response": "Thanks"}),
        {"id": ID, "subject": "Acme", "rating": 4, "reply_text": "Thanks"}),
    "yelp": (
        to_json_lines({"review_id": ID, "user_id": "ann", "business_id": "xY-1", "stars": 4.0, "useful": 2,
               "text": TEXT, "date": NAIVE_TIME}),
        {"subject": "xY-1", "rating": 4, "helpful_votes": 2}),
    "amazon_2023": (
        to_json_lines({"rating": 4.0, "title": "Good", "text": TEXT, "asin": "B01", "parent_asin": "B00",
               "user_id": "ann", "timestamp": EPOCH * 1000, "helpful_vote": 2}),
        {"subject": "B00", "rating": 4, "helpful_votes": 2}),
    "amazon_older": (
        to_json_lines({"reviewerID": "ann", "asin": "B01", "reviewText": TEXT, "summary": "Good", "overall": 4.0,
               "reviewTime": "03 5, 2024", "unixReviewTime": EPOCH}),
        {"subject": "B01", "rating": 4, "title": "Good"}),
    "amazon_tsv": (
        f'product_id\tstar_rating\ttotal_votes\treview_headline\treview_body\treview_date\nB01\t4\t6\t"Good" 5" fan\t{TEXT}\t{NAIVE_TIME}\n',
        {"rating": 4, "title": '"Good" 5" fan', "total_votes": 6}),
    "never_seen": (
        to_csv({"Ref": "a1", "Logged": NAIVE_TIME, "What the guest told us": TEXT, "Mood": "Positive", "Guest rating": "4 stars"}),
        {"label": "positive", "rating": 4}),
    "xml": (
        f'<?xml version="1.0"?><all><review id="{ID}"><text>{TEXT}</text><date>{NAIVE_TIME}</date></review></all>',
        {"id": ID}),
    "pandas_json": (json.dumps({"text": {"0": TEXT}, "date": {"0": EPOCH * 1000}}), {}),
}

PRICES = {
    "yahoo": "Date,Open,High,Low,Close,Adj Close,Volume\n2024-03-25,1230,1260,1220,1250,1234.5,32940000\n"
             "2024-03-26,null,null,null,null,null,null\n",
    "download": "Price,Close,High,Low,Open,Volume\nTicker,ACME,ACME,ACME,ACME,ACME\nDate,,,,,\n"
                "2024-03-25,1234.5,1260,1220,1230,32940000\n",
    "by_ticker": "Ticker,ACME,ACME\nPrice,Close,Volume\nDate,,\n2024-03-25,1234.5,32940000\n",
    "history": "Date,Close,Volume,Dividends,Stock Splits\n2024-03-25 00:00:00+09:00,1234.5,32940000,0,0\n",
    "nasdaq": "Date,Close/Last,Volume,Open,High,Low\n03/25/2024,$1234.50,32940000,$1230,$1260,$1220\n",
    "investing": '"Date","Price","Open","Vol.","Change %"\n"Mar 25, 2024","1,234.50","1,230.00","32.94M","-0.61%"\n',
    "german": "Datum;Schlusskurs;Volumen\n25.03.2024;1.234,50 €;32.940.000\n",
}
# fmt: on


@pytest.mark.parametrize("vendor", POSTS)
def test_post_and_review_exports(load, vendor):
    content, expected = POSTS[vendor]
    loaded = load(content)
    assert loaded.dataset.kind == "posts"
    assert (loaded["text"], loaded.format_times("time")) == ([TEXT], [NAIVE_TIME])
    for role, value in expected.items():
        assert (loaded.format_times(role) if role == "reply_time" else loaded[role]) == [value], (
            role
        )
    assert ("rating" in loaded.rows) == ("rating" in expected)


@pytest.mark.parametrize("vendor", PRICES)
def test_price_exports(load, vendor):
    loaded = load(PRICES[vendor], "quotes_ACME.csv")
    assert loaded.dataset.kind == "prices"
    assert loaded.format_times("date") == ["2024-03-25"]
    assert (loaded["subject"], loaded["close"]) == (["ACME"], [1234.5])
    assert loaded["volume"] == pytest.approx([32_940_000])


def test_three_header_rows_give_one_price(load):
    loaded = load("Price,Close\nTicker,ACME\nDate,\n2024-03-05,10\n")
    assert (loaded.format_times("date"), loaded["subject"], loaded["close"]) == (
        ["2024-03-05"],
        ["ACME"],
        [10],
    )


@pytest.mark.parametrize(
    "header", ["Price,Close,Close\nTicker,ACME,BETA\nDate,,\n", "Date,ACME,BETA\n"]
)
def test_ticker_columns_are_unpivoted(load, header):
    loaded = load(header + "2024-03-05,10,20\n2024-03-06,11,21\n")
    assert loaded["subject"] == ["ACME", "ACME", "BETA", "BETA"]
    assert loaded["close"] == [10, 11, 20, 21]


def test_sales_and_items_are_distinguished(load):
    sales = load('film_id,date,gross_usd\nup,2024-03-05,"$1,200.50"\n')
    items = load("film_id,title,genres,release_date\nup,Up in the air again,drama,2024-03-01\n")
    assert (sales.dataset.kind, sales["sales"]) == ("sales", [1200.5])
    assert (items.dataset.kind, items["genres"], items["title"][0][:2]) == (
        "items",
        ["drama"],
        "Up",
    )
