"""What search knows about particular languages: words to skip, and forms that a stemmer misses."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Never indexed.
FUNCTION_WORDS = _words(
    """
    about above after again all also am an and any are as at be because been before being below between both
    but by cannot could did do does doing down during each few for from further had has have having he her
    here hers herself him himself his how i if in into is its itself just many me might more most much must my
    myself no nor not now of off on once only or other our ours ourselves out over own same shall she should
    so some such than that the their theirs them themselves then there these they this those through to too
    under until up very was we were what when where which while whom whose why with would you your yours
    yourself yourselves
    """
)

# Indexed, but searched for only when capitalised or alone: "Will", "IT", "tank A". After the English
# ones come function words of German, French, Spanish, Portuguese, Italian, Dutch and Russian, folded.
AMBIGUOUS_WORDS = _words(
    """
    a can it may us who will
    der die das den dem ein eine einen und oder ist sind von zu mit fur auf im wer wie wo wann nicht ich
    le la les l un une des du de et ou est sont que qui quel quelle dans pour sur avec au ce je il elle
    el los las una y es en por para con del al cual como donde cuando quien se
    o os um uma da em na e di che per het een van wat
    и в на не что как с по у к о это где кто когда
    """
)

# Beside a date, these name no topic.
ASKING_WHAT_HAPPENED = """
    anything day discuss done event everything go happen learn list memory news note occur recall remember
    say show something summarise summarize summary talk tell work
"""

# The first of each group stands for the rest.
IRREGULAR_FORMS = {
    form: group.split("/")[0]
    for group in _words(
        """
        become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
        child/children choose/chose/chosen come/came draw/drew/drawn drink/drank/drunk drive/drove/driven
        eat/ate/eaten fall/fell/fallen feed/fed feel/felt fight/fought find/found fly/flew/flown foot/feet
        forget/forgot/forgotten freeze/froze/frozen get/got/gotten give/gave/given go/goes/went/gone
        grow/grew/grown hear/heard hide/hid/hidden hold/held keep/kept know/knew/known lead/led lend/lent
        lose/lost make/made man/men mean/meant meet/met mouse/mice pay/paid person/people ride/rode/ridden
        run/ran say/said see/saw/seen sell/sold send/sent sing/sang/sung sit/sat sleep/slept
        speak/spoke/spoken spend/spent stand/stood steal/stole/stolen swim/swam take/took/taken teach/taught
        tell/told think/thought throw/threw/thrown tooth/teeth understand/understood wake/woke/woken
        wear/wore/worn wife/wives win/won woman/women write/wrote/written
        """
    )
    for form in group.split("/")[1:]
}

# Chinese and Japanese grammar, at which a query's unspaced run is cut into its content words.
PARTICLES = _words(
    """
    为什么 什么 怎么 哪里 哪个 多少 我们 你们 他们 的 了 是 在 吗 呢 吧 和 我 你 他 她 谁 叫
    為什麼 什麼 怎麼 哪裡 嗎 誰 何
    ですか ますか でした ました です ます から まで どこ いつ の は が を に で と へ も
    """
)
