"""The column names of each role, in order of preference. Add a new export's names here."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

_WRAPPER_PREFIX_PATTERN = re.compile(r"^(?:(?:tweet|data|post|node|attributes|legacy)[./])+")
_UNIT_SUFFIX_PATTERN = re.compile(
    r"\s*[(\[](?:(?:utc|gmt)[^)\]]*|[ecmp][sd]?t|usd|eur|gbp|[$€£]|\d+\s*(?:-|–|to)\s*\d+)[)\]]\s*$"
)


@lru_cache(maxsize=4096)
def normalize_column_name(column: str) -> str:
    """Return ``column`` without case, accents, punctuation, unit suffix or wrapper prefix."""
    name = _UNIT_SUFFIX_PATTERN.sub("", _WRAPPER_PREFIX_PATTERN.sub("", column.strip().casefold()))
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name)))


def split_column_name(column: str) -> list[str]:
    """Return the words of ``column`` in lower case: ``likedText`` gives liked and text."""
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", column).casefold())


_TICKER_ALIASES = "subject ticker symbol stockname stocksymbol tickersymbol stockticker tic cashtag"
_ENTITY_ALIASES = """brand brandname airline business businessname company companyname firm
    hotel hotelname
    restaurant productname product producttitle appname app packagename locationname placename
    store storename film filmid movie movietitle queryname inputname entity parentasin asin
    businessid hotelid productid productsku sku appid movieid itemid item listingid stock
    stockcode ric property propertyname listing listingname branch branchname outlet outletname"""
_DATE_ALIASES = "date tradedate tradingdate datetime timestamp day session time data datum fecha"

_ALIAS_TEXT_BY_ROLE = {
    "text": """notetweettext extendedtweetfulltext fulltext text rawcontent tweet tweettext
        reviewtext reviewcontent reviewbody review recordtext body selftext content renderedcontent
        hitsentence openingtext message comment commenttext comments post posttext tweets reviews
        sentence feedback caption snippet original texte texto testo tekst kommentar commentaire
        comentario""",
    "title": "title reviewtitle reviewheadline headline summary",
    "time": """time createdat recordcreatedat createdutc tweetcreated reviewsubmitdateandtime
        reviewsubmitmillissinceepoch reviewtimestamp reviewdatetimeutc reviewcreated reviewdate
        unixreviewtime publishedatdate datespublisheddate isodate datetime timestamp date at
        publishedat publisheddate published postedat postdate posted createddate createdtime
        created createtime reviewtime day datum fecha data indexedat""",
    "subject": f"""{_TICKER_ALIASES} parentsymbolsymbol {_ENTITY_ALIASES}
        parentplaceinfotitle parentname parentbusinessunitdisplayname""",
    "id": "idstr id tweetid reviewid postid commentid messageid statusid resourceid textid uri",
    "author": """author authorusername authorhandle userusername userscreenname username screenname
        twitterscreenname reviewusername user handle reviewerid userid useridstr authorid
        consumerid usercontributorid customerid authortitle authorname reviewername reviewer
        consumerdisplayname reviewerdisplayname influencer""",
    "label": """label sentiment sentimentlabel sentilabel goldlabel entitiessentimentbasic
        airlinesentiment polarity labels class target""",
    "rating": """reviewrating starrating reviewstars stars rating overall overallrating reviewscore
        userrating ratingoverall reviewerscore reviewerrating guestscore guestrating customerrating
        ratingvalue score0to10 score1to10 ratings star score overallscore bewertung sterne""",
    "likes": """likes likecount likescount publicmetricslikecount favoritecount favorites
        favourites likestotal xlikes twitterlikes reviewlikes upvotes ups""",
    "reposts": """reposts repostcount retweetcount publicmetricsretweetcount retweets xreposts
        twitterretweets shares""",
    "followers": """followers followerscount followercount authorpublicmetricsfollowerscount
        authorfollowers authorfollowerscount userfollowerscount userfollowers xfollowers
        twitterfollowers""",
    "is_repost": """isrepost isretweet referencedtweetsretweetedid retweetedtweetid
        retweetedstatusid retweetedtweet referencedtweets threadentrytype""",
    "place": """place tweetlocation userlocation authorlocation placefullname location city country
        consumercountrycode countrycode region""",
    "reply_text": """replytext replycontent developerreplytext owneranswer responsefromownertext
        companyresponse replymessage responsesnippet developerresponsebody developerresponse
        ownerresponse reply response""",
    "reply_time": """replytime replydate repliedat developerreplydateandtime
        developerreplymillissinceepoch owneranswertimestamp owneranswertimestampdatetimeutc
        responsefromownerdate replypublisheddate responseisodate developerresponsemodified
        companyresponsedate companyreplydate responsedate responsetime developerresponse""",
    "helpful_votes": """helpfulvotes helpfulvote thumbsupcount helpful useful vote helpfulcount
        helpfulnessnumerator helpful0""",
    "total_votes": "totalvotes helpfulnessdenominator helpful1",
    "date": f"""{_DATE_ALIASES} week weekending weekstart month period orderdate dlycaldt mthcaldt
        caldt datadate""",
    "close": """adjclose adjustedclose adjusted closeadj adjcloseprice 5adjustedclose close
        closelast closeprice closingprice closing 4close last lastprice pxlast prc dlyprc mthprc
        prccd price zamkniecie schlusskurs schluss zuletzt cloture dernier cierre ultimo chiusura
        fechamento""",
    "open": """open openprice 1open openprc dlyopen prcod otwarcie eroffnung eroffn ouverture ouv
        apertura abertura""",
    "high": """high highprice 2high askhi dlyhigh prchd najwyzszy hoch plushaut maximo massimo
        maxima""",
    "low": "low lowprice 3low bidlo dlylow prcld najnizszy tief plusbas minimo minima",
    "volume": "volume vol 5volume 6volume sharestraded dlyvol mthvol cshtrd wolumen volumen",
    "sales": """sales grossusd gross dailygross revenue boxoffice unitssold units weeklysales
        dailysales totalsales netsales salesamount turnover quantity umsatz ventas ventes""",
    "genres": "genres genre categories category sector industry",
    "release_date": "releasedate released openingweekenddate openingdate launchdate",
}
ALIASES_BY_ROLE: Mapping[str, tuple[str, ...]] = {
    role: tuple(text.split()) for role, text in _ALIAS_TEXT_BY_ROLE.items()
}
NON_TICKER_ALIASES = frozenset(_ENTITY_ALIASES.split()) - {
    *("company", "companyname", "firm", "entity", "item", "listing", "queryname", "inputname"),
    *("stock", "stockcode", "ric"),
}
"""Subject columns that hold brands, products or places, even in upper case."""
KNOWN_ALIASES = frozenset(name for names in ALIASES_BY_ROLE.values() for name in names)

TICKER_ALIASES = frozenset(_TICKER_ALIASES.split()) - {"subject"}
"""Subject columns that hold tickers."""
CRSP_ALIASES = frozenset(("permno", "permco", "prc", "dlyprc", "mthprc"))
"""Columns that identify prices from CRSP, which writes a bid-ask midpoint as a negative price."""
REVIEW_SITE_PATTERN = re.compile(
    "(review|rating|data)?(source|site|website|platform|channel|portal|provider|domain|ota)(name)?"
)
"""The names of a column that says on which site a review was published."""

TIME_OF_DAY_ALIASES = ("time", "timeofday", "uhrzeit", "heure", "hora")
TIME_ZONE_ALIASES = ("timezone", "tz", "timezonename", "utcoffset", "zeitzone")

SERIES_SUBJECT_ALIASES = (
    "title",
    "name",
    "code",
    "instrument",
    "security",
    "asset",
    "coin",
    "permno",
)
"""Names that mean the subject in prices, sales and items, and something else in posts."""

CONTEXTUAL_ALIASES: tuple[tuple[set[str], Mapping[str, str]], ...] = (
    ({"subreddit", "permalink", "createdutc", "numcomments", "selftext"}, {"score": "likes"}),
    ({"placeid", "totalscore"}, {"title": "subject", "name": "author"}),
    ({"authortitle", "owneranswer", "reviewrating"}, {"name": "subject"}),
    ({"tweetid"}, {"name": "author"}),
    ({"placefullname"}, {"placename": "place"}),
    ({"from", "sender"}, {"subject": "title"}),
)
"""If a table has any column of the set, each name in the mapping has only that role."""

TEXT_FALLBACK_GROUPS = (
    ("notetweettext", "extendedtweetfulltext", "fulltext", "text", "snippet"),
    ("hitsentence", "openingtext"),
    ("body", "selftext"),
)
"""A blank text is filled from the later columns of its group."""

LABEL_WORDS = {
    "very negative": "very negative|strongly negative|extremely negative|very bearish",
    "negative": "negative|neg|bearish|bear|negative emotion|negativ|negativo|négatif",
    "neutral": "neutral|neu|neut|no emotion toward brand or product|neutro|neutre",
    "positive": "positive|pos|bullish|bull|positive emotion|positiv|positivo|positif",
    "very positive": "very positive|strongly positive|extremely positive|very bullish",
}
LABEL_BY_WORD = {word: label for label, words in LABEL_WORDS.items() for word in words.split("|")}

NULL_STRINGS = (
    "",
    "null",
    "NULL",
    "Null",
    "nan",
    "NaN",
    "NAN",
    "NaT",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "None",
    "-",
)
"""The cells that are read as null."""
NULL_LIKE_TICKERS = ("NA", "NAN")
"""The ``NULL_STRINGS`` that are also tickers."""
