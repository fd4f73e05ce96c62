"""English stop words.

Standard lists include words that matter here, such as up, down, call, put, interest and bill.
"""

NEGATORS = frozenset(
    """
    no not never cannot can't cant don't dont doesn't doesnt didn't didnt isn't isnt aren't wasn't
    weren't won't wont wouldn't couldn't shouldn't hasn't haven't hadn't ain't without nor
    """.split()  # noqa: SIM905
)
"""Stop words that may start a rankable n-gram: "not good"."""

STOP_WORDS = NEGATORS | frozenset(
    """
    a about across after again against all almost already also although always am among an and
    another any anyone anything are around as at be because been before being between both but by
    can could did do does doing during each either else even ever every few for from get gets
    getting go goes going got had has have having he her here hers herself him himself his how
    however i if in into is it its itself just let many may me might mine more most much must my
    myself now of off on once one only onto or other others our ours ourselves out over own per
    quite rather really same shall she should since so some someone something still such than that
    the their theirs them themselves then there these they this those though through thus to too
    until upon us very via was we were what whatever when where whether which while who whom whose
    why will with within would yet you your yours yourself
    he's here's i'd i'll i'm i've im it'll it's ive let's she's that's thats there's they'd they'll
    they're they've we'd we'll we're we've what's who's y'all you'd you'll you're you've youre
    rt ur
    """.split()  # noqa: SIM905
)
