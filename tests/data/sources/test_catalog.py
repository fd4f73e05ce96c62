import hashlib
import io
import json
import re
import threading
import zipfile
from dataclasses import replace

import pytest

from ewom_core.data import catalog
from ewom_core.data.catalog import CATALOG, load_catalog_datasets
from ewom_core.data.sources import downloads
from ewom_core.data.sources.downloads import GitHubFile
from ewom_core.errors import InvalidInputError, ServiceError
from ewom_core.storage import get_cache_directory


def build_zip(member, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(member, content)
    return buffer.getvalue()


@pytest.fixture
def publish(server, monkeypatch):
    """Serve sample files at an entry's URLs, and pin their checksums instead."""

    def serve_entry(name, **contents):
        entry, files, bodies = CATALOG[name], {}, {}
        for part, text in contents.items():
            remote, content = entry.files[part], text.encode()
            files[part] = replace(remote, sha256=hashlib.sha256(content).hexdigest())
            body = build_zip(remote.member, content) if remote.member else content
            bodies[f"/{remote.repo}/{remote.commit}/{remote.path}"] = body
        monkeypatch.setitem(catalog.CATALOG, name, replace(entry, files=files))
        server.respond = lambda request: (200, bodies[request.path])

    return serve_entry


def load_post_rows(name, *columns):
    return load_catalog_datasets(name)["posts"].rows.select(columns).collect().rows()


def test_github_files_have_full_commit_and_unique_checksum():
    files = [file for entry in CATALOG.values() for file in entry.files.values()]
    pinned = [file for file in files if isinstance(file, GitHubFile)]
    assert all(
        re.fullmatch("[0-9a-f]{40} [0-9a-f]{64}", f"{file.commit} {file.sha256}") for file in pinned
    )
    assert len({file.sha256 for file in pinned}) == len(pinned) > 0


def test_financial_news_maps_labels_and_downloads_once(publish, server):
    publish(
        "financial-news",
        train="text,label\nSales sink,0\nSales soar,1\n",
        validation="text,label\nResults on Friday,2\n",
    )
    progress_calls = []
    load_catalog_datasets("financial-news", progress=lambda *call: progress_calls.append(call))
    assert load_post_rows("financial-news", "label", "split") == [
        ("negative", "train"),
        ("positive", "train"),
        ("neutral", "validation"),
    ]
    assert (progress_calls, len(server.request_log)) == ([(1, 2), (2, 2)], 2)


def test_airline_tweets_are_repaired(publish):
    header = "tweet_id,airline_sentiment,negativereason,airline,text,tweet_created\n"
    row = "7,negative,Late Flight,Larkwing,@lark so Late Flight,2015-02-24 11:35:52 -0800\n"
    publish("airlines", posts=header + row)
    assert load_post_rows("airlines", "text", "subject", "label", "negativereason") == [
        ("@lark so late", "Larkwing", "negative", "Late Flight")
    ]


def test_semeval_labels_and_quotes_are_parsed(publish):
    parts = {
        "2016 test": '11\tacme\t-2\t"Awful, just ""awful"""\t\n',
        "2017 test": '12\tacme\t2\t"Best ever\n13\tbeta\t0\t"Quoted"\n',
    }
    publish("semeval", **parts)
    assert load_post_rows("semeval", "subject", "label", "text") == [
        ("acme", "very negative", 'Awful, just "awful"'),
        ("acme", "very positive", '"Best ever'),
        ("beta", "neutral", '"Quoted"'),
    ]


def test_app_reviews_have_app_subject_and_replies(publish):
    reply = "\"{'id': 5, 'body': 'Sorry', 'modified': '2020-05-22T10:00:00Z'}\""
    publish(
        "app-reviews",
        Caviar="rating,isEdited,title,date,review,userName,app_name,app_id,developerResponse\n"
        f"1,False,Cold,2020-05-20 18:18:53,It came cold,eater1,caviar-app,9,{reply}\n",
        Toast="date,rating,review,title,userName\n2020-06-01 10:00:00,5,Quick,Good,eater2\n",
    )
    assert load_post_rows("app-reviews", "subject", "rating", "text", "reply_text") == [
        ("Caviar", 1, "It came cold", "Sorry"),
        ("Toast", 5, "Quick", None),
    ]


def test_corrupt_cache_is_downloaded_again(publish):
    text = "id;created_at;text;sentiment\n1;2020-04-15 01:03:46+00:00;$ACME is flying;positive\n"
    publish("lecture-labelled", posts=text)
    load_catalog_datasets("lecture-labelled")
    (path,) = get_cache_directory().rglob("*.csv")
    path.write_text("torn")
    assert load_post_rows("lecture-labelled", "subject", "label") == [("ACME", "positive")]


@pytest.mark.parametrize(
    ("name", "response", "message"),
    [
        ("airlines", (200, b"<html>Sign in</html>"), "does not match its checksum"),
        ("financial-news", (200, b"not a zip"), "does not match its checksum"),
        ("airlines", (404, b""), "GitHub gave error 404"),
        ("airlines", (429, b""), "GitHub is limiting"),
        ("lecture", (403, b""), "Kaggle is blocking requests"),
        ("lecture", (200, b"<html></html>"), "Kaggle gave a response"),
    ],
)
def test_failed_download_raises_and_leaves_no_file(server, name, response, message):
    server.respond = lambda _: response
    with pytest.raises(ServiceError, match=message):
        load_catalog_datasets(name)
    assert not [path for path in get_cache_directory().rglob("*") if path.is_file()]


@pytest.mark.parametrize(("name", "service"), [("lecture", "Kaggle"), ("semeval", "GitHub")])
def test_connection_failure_raises_service_error(name, service):
    with pytest.raises(ServiceError, match=f"Could not reach {service}"):
        load_catalog_datasets(name)


def test_lecture_downloads_once_without_output(server, capfd):
    files = {
        "stock_tweets.csv": b"Date,Tweet,Stock Name\n2022-09-29 23:41:16+00:00,$ACME up,ACME\n",
        "stock_yfinance_data.csv": b"Date,Close,Adj Close,Stock Name\n2022-09-29,10,9.5,ACME\n",
    }

    def respond(request):
        if request.path.endswith("/GetDataset"):
            return 200, {"currentVersionNumber": 1}, {"Content-Type": "application/json"}
        if request.path.endswith("/DownloadDataset"):
            return 302, b"", {"Location": f"/{json.loads(request.body)['fileName']}.zip"}
        name = request.path[1:].removesuffix(".zip")
        return 200, build_zip(name, files[name])

    server.respond = respond
    load_catalog_datasets("lecture")
    server.request_log.clear()
    tables = load_catalog_datasets("lecture")
    assert not server.request_log
    assert tables["posts"].rows.select("subject", "text").collect().rows() == [("ACME", "$ACME up")]
    assert tables["prices"].rows.collect()["close"].to_list() == [9.5]
    assert capfd.readouterr().out == ""


def test_unresponsive_kaggle_times_out(server, monkeypatch):
    monkeypatch.setattr(downloads, "KAGGLE_TIMEOUT_SECONDS", 0.2)
    finished = threading.Event()
    server.respond = lambda _: (finished.wait(10), (500, b""))[1]
    with pytest.raises(ServiceError, match="Could not reach Kaggle"):
        load_catalog_datasets("lecture")
    finished.set()


def test_unknown_name_error_lists_catalog():
    with pytest.raises(InvalidInputError, match="It has: lecture, "):
        load_catalog_datasets("everything")
