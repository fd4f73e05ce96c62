"""Template posts for what the public datasets lack: slang, negation and single emoji.

The templates and their labels are model-written, and are not people's posts.
"""

import random
import re

import polars as pl

from ewom_core.labels import LABELS

_SLOTS = {
    "stock": "$ticker|$ticker|$ticker|$ticker|this stock|this one|the market|Tesla|AMD|this name",
    "when": "|||| today| this week| here| before earnings| into the close| again| right now| lol",
    "buy": "bought|just bought|buying|loading up on|grabbed|adding more|all in on|holding|"
    "picked up",
    "am": "I'm|I am|im|Still|We are|Staying|Going",
    "isnt": "is not|isn't|isnt|was not|wasn't|is really not|is no longer|was never",
    "dont": "do not|don't|dont|really don't|did not|didn't|no longer",
    "wont": "will not|won't|is not going to|isn't gonna|will never|can't",
    "is": "is|was|is really|is so|has been|is always|looks",
    "thing": "the app|this phone|the service|my order|the room|the food|this update|the film|it|"
    "their support|the trip|this place|the new design|the delivery|that show|the product",
    "good": "good|great|helpful|impressive|reliable|pleasant|nice|worth it|fun|excellent|useful",
    "bad": "bad|terrible|awful|horrible|disappointing|poor|useless|annoying",
    "like": "like|love|enjoy|recommend|trust|appreciate",
    "strong": "strong|good|great|a buy|a good investment|looking good|healthy|a winner|promising",
    "weak": "weak|a sell|terrible|overvalued|in trouble|a bad investment|doomed|dead money",
    "rise": "go up|rally|recover|bounce|go higher|break out|moon|beat estimates|hold support",
    "fall": "go down|crash|drop|tank|go lower|collapse|fall further|go bankrupt",
    "fact": "{thing} arrives on Tuesday|heading to the office|just got home|{thing} starts at 9|"
    "watching the game|new episode tonight|monday again|saw the announcement|got my results",
    "news": "$ticker|$ticker|$ticker today|$ticker earnings|$ticker this week|look at $ticker|"
    "$ticker after hours|$ticker chart|my portfolio",
    "happy": "|".join("😀😃😄😁😊🙂😍🥰😘🤩🥳😎👍👏🙌👌💯🎉❤💕💖💙💚😻🤗☺✨🏆💪😋"),
    "upset": "|".join("😠😡🤬😞😔😢😭😩😫😖😣☹🙁😒🙄😤👎💔🤮🤢💩😟😰😨😱😕🤦🖕😓😿"),
    "up": "|".join("🚀🚀🚀📈📈🐂🌙💎💰🤑🔥🟢⬆"),
    "down": "|".join("📉📉📉🐻🩸🔻🔴⬇🗑☠⚰🤡"),
    "plain": "|".join("📅📌📰📊🔔📍📷📺🕒📎➡📝"),
}
# Negative, neutral and positive templates, each separated by "|".
_TEMPLATES = {
    "finance": (
        "{buy} {stock} puts{when}|{buy} puts on {stock}{when}|{stock} puts{when}|"
        "my {stock} puts are printing{when}|{am} short {stock}{when}|shorting {stock}{when}|"
        "short {stock}{when}|opened a short in {stock}{when}|{stock} bagholders are trapped{when}|"
        "another {stock} bagholder{when}|now I'm a bagholder in {stock}|"
        "left holding the bag on {stock}|"
        "{stock} is drilling{when}|{stock} rug pull{when}|{stock} is a dead cat bounce|"
        "{stock} going to zero|my {stock} calls got wiped out{when}|dumped all my {stock}{when}|"
        "{stock} {isnt} {strong}|{stock} {wont} {rise}{when}|{stock} will {fall}{when}|"
        "{stock} {is} {weak}|I {dont} {like} {stock}{when}|{am} not bullish on {stock}|"
        "{am} bearish on {stock}{when}|I wouldn't buy {stock}{when}|don't buy {stock}{when}|"
        "I don't think {stock} will {rise}|{news} {down}|{news} {down}{down}|{news} {upset}|"
        "{down}|{down}{down}{down}|{upset}",
        "{stock} reports earnings{when}|what do you think of {stock}{when}?|watching {stock}{when}|"
        "{stock} calls or puts{when}?|"
        "{stock} earnings call is at 5 pm|no position in {stock}{when}|"
        "{stock} puts out its annual report{when}|a short summary of the {stock} meeting|"
        "{stock} options expire on Friday|{stock} closed flat{when}|{news} {plain}|{plain}|{news}",
        "{buy} {stock} calls{when}|{buy} calls on {stock}{when}|{stock} calls{when}|"
        "my {stock} calls are printing{when}|{am} long {stock}{when}|long {stock}{when}|"
        "{stock} to the moon{when}|{stock} is mooning{when}|{stock} is ripping{when}|"
        "diamond hands on {stock}|buying the dip in {stock}{when}|{stock} tendies incoming|"
        "{stock} shorts are getting squeezed{when}|{stock} bears are trapped{when}|"
        "{stock} {is} {strong}|{stock} will {rise}{when}|{stock} {wont} {fall}{when}|"
        "{stock} {isnt} {weak}|I {like} {stock}{when}|{am} bullish on {stock}{when}|"
        "{am} not selling {stock}{when}|I wouldn't short {stock}{when}|I think {stock} will {rise}|"
        "{news} {up}|{news} {up}{up}|{news} {happy}|{up}|{up}{up}{up}|{happy}",
    ),
    "general": (
        "{thing} {isnt} {good}|{thing} {is} {bad}|I {dont} {like} {thing}|not {good}|"
        "{thing} {isnt} {good} at all|I can't say {thing} was {good}|not happy with {thing}|"
        "nothing about {thing} was {good}|{fact} {upset}|{thing} {upset}{upset}|"
        "{upset}|{upset}{upset}",
        "{fact}|{fact}|{fact} {plain}|has anyone tried {thing}?|I have not seen {thing} yet|"
        "{plain}",
        "{thing} {is} {good}|{thing} {isnt} {bad} at all|I {like} {thing}|not {bad} at all|"
        "no complaints about {thing}|never had a problem with {thing}|happy with {thing}|"
        "{thing} didn't disappoint|{fact} {happy}|{thing} {happy}{happy}|{happy}|{happy}{happy}",
    ),
}


def generate_template_posts(per_class: int, seed: int) -> pl.DataFrame:
    """Return ``per_class`` posts for each domain and class, drawn using ``seed``. Some repeat."""
    rng = random.Random(seed)

    def fill_template(choices: str) -> str:
        return re.sub(
            r"\{(\w+)\}",
            lambda slot: fill_template(_SLOTS[slot[1]]),
            rng.choice(choices.split("|")),
        )

    def sample_style(text: str) -> str:
        text = rng.choice([text, text[0].upper() + text[1:]])
        return text + rng.choice(["", "", "", ".", "!"]) if text[-1].isalpha() else text

    rows = [
        (sample_style(fill_template(templates)), label, f"written_{domain}", domain)
        for domain, by_class in _TEMPLATES.items()
        for label, templates in zip(LABELS, by_class, strict=True)
        for _ in range(per_class)
    ]
    return pl.DataFrame(rows, schema=["text", "label", "set", "domain"], orient="row")
