"""What is flagged, confirming it, and merging."""

from datetime import timedelta

from tests.contract.support import code_of, ids, position, statuses


def test_the_queue_groups_by_cause_merges_repeats_and_ranks_by_use(ledger, clock):
    price, stock = ledger.remember("Price is 5"), ledger.remember("Stock is 9")
    ledger.remember_many([{"text": f"Offer {n}", "derived_from": [price.id]} for n in range(30)])
    idle = ledger.remember("Skip the audit", derived_from=[stock.id])
    used = [ledger.remember("Reorder later", derived_from=[stock.id], source=s) for s in ("a", "b")]
    ledger.remember("Ask about parking", review_after=clock.now + timedelta(hours=1))
    ledger.context("reorder")
    new_price = ledger.correct(price.id, "Price is 6")
    ledger.retract(stock.id)
    clock.advance(hours=2)

    queue = ledger.review_queue()
    assert (queue.total, queue.total_groups) == (34, 3)
    assert [(g.status, g.cause, g.count, g.uses) for g in queue.groups] == [
        ("needs_review", "source_retracted", 3, 1),
        ("needs_review", "source_superseded", 30, 0),
        ("needs_confirmation", "review_after", 1, 0),
    ]
    by_stock, by_price, _ = queue.groups
    assert [(item.memory.id, item.repeats) for item in by_stock.items] == [
        (used[0].id, [used[1].id]),
        (idle.id, []),
    ]
    assert (by_price.origin.id, by_price.replacement.id, len(by_price.items)) == (price.id, new_price.id, 10)
    short = ledger.review_queue(limit=1, per_group=1)
    assert ([len(group.items) for group in short.groups], short.total) == ([1], 34)


def test_all_that_cites_a_changed_source_is_one_group(ledger, actor):
    cited = [actor(name).remember(f"{name}'s clause", source="contract", scope=name) for name in ("a", "b")]
    advice = ledger.remember("Give notice", derived_from=[cited[0].id])
    ledger.remember("Unrelated", source="contract-2")
    assert ids(ledger.source_changed("contract")) == [*ids(cited), advice.id]
    [group] = ledger.review_queue().groups
    assert (group.cause, group.source, group.count) == ("source_changed", "contract", 3)
    assert ledger.review_queue(scope="a").total == 1


def test_an_agent_lists_and_re_derives_its_own(ledger, actor):
    bot = actor("bot")
    price, tax = ledger.remember("Price is 5"), ledger.remember("Tax is 1")
    total = bot.remember("Total is 6", derived_from=[price.id, tax.id])
    actor("other").remember("Cheap", derived_from=[price.id])
    current = ledger.correct(ledger.correct(price.id, "Price is 6").id, "Price is 7")

    [[item]] = [group.items for group in bot.review_queue(mine=True).groups]
    assert (item.memory.id, ids(item.sources)) == (total.id, [current.id, tax.id])
    assert bot.correct(total.id, "Total is 8", derived_from=ids(item.sources)).status == "active"
    assert (bot.review_queue(mine=True).total, bot.review_queue().total) == (0, 1)


def test_confirming_re_bases_and_releases_what_was_flagged_only_through_it(ledger):
    fact = ledger.remember("The meeting is on Monday")
    summary = ledger.remember("We meet next week", derived_from=[fact.id])
    through = ledger.remember("Book a room", derived_from=[summary.id])
    deeper = ledger.remember("Order lunch", derived_from=[through.id])
    both = ledger.remember("Travel on Sunday", derived_from=[summary.id, fact.id])
    tuesday = ledger.correct(fact.id, "The meeting is on Tuesday")

    assert ledger.confirm(summary.id).derived_from == [tuesday.id]
    assert statuses(ledger, summary, through, deeper, both) == [*["active"] * 3, "needs_review"]
    ledger.correct(tuesday.id, "The meeting is off")
    assert statuses(ledger, summary, through, deeper) == ["needs_review"] * 3
    assert ledger.verify().ok


def test_an_agent_confirms_its_own_and_asks_about_the_rest(ledger, actor):
    bot, fact = actor("bot"), ledger.remember("Price is 5")
    own = bot.remember("Affordable", derived_from=[fact.id])
    others = actor("other").remember("Cheap", derived_from=[fact.id])
    ledger.correct(fact.id, "Price is 6")
    assert [bot.confirm(memory.id).status for memory in (own, others)] == ["active", "needs_review"]
    [waiting] = ledger.pending().items
    assert (waiting.action, waiting.why) == ("confirm", "others_memory")
    assert ledger.approve(waiting.id).status == "active"


def test_a_merge_previews_what_would_be_lost(ledger, actor):
    first = actor("bot").remember(
        "Ana likes tea", scope="team/a", key="drink", source="chat:1", observed_at="2026-01-05"
    )
    second = ledger.remember("Ana likes green tea", scope="team", observed_at="2026-03-01")
    before = position(ledger)

    preview = ledger.merge([first.id, second.id], "Ana likes tea, best green", dry_run=True)
    assert (preview.memory, position(ledger)) == (None, before)
    assert {loss.memory for loss in preview.lost} == {first.id}
    assert {loss.field: loss.value for loss in preview.lost} == {
        "source": "chat:1",
        "scope": "team/a",
        "key": "drink",
        "date": "2026-01-05T00:00:00+00:00",
        "attribution": "bot",
    }
    done = ledger.merge([first.id, second.id], "Ana likes tea, best green", request_id="merge")
    assert (done.lost, done.memory.scope, done.memory.standing.certainty) == (
        preview.lost,
        "team",
        "reported",
    )
    assert ids(ledger.memories()) == [done.memory.id]
    assert ledger.merge([first.id, second.id], done.memory.text, request_id="merge") == done
    assert ledger.verify().ok


def test_a_merge_keeps_subjects_and_tags_and_ends_when_a_part_would_have(ledger, clock):
    until = clock.now + timedelta(days=1)
    parts = [
        ledger.remember("Ana is away", subjects=["ana"], tags=["leave"], valid_until=until),
        ledger.remember("Ben is away", subjects=["ben"]),
    ]
    merged = ledger.merge(ids(parts), "Ana and Ben are away").memory
    assert (merged.subjects, merged.tags, merged.valid_until) == (["ana", "ben"], ["leave"], until)
    assert ledger.erase(subject="ben").memories == [parts[1].id, merged.id]


def test_a_merge_still_rests_on_its_parts_sources(ledger):
    fact = ledger.remember("Price is 5")
    parts = [ledger.remember("Cheap", derived_from=[fact.id]), ledger.remember("Popular")]
    merged = ledger.merge(ids(parts), "Cheap and popular").memory
    assert merged.status == "active"
    ledger.correct(fact.id, "Price is 50")
    assert statuses(ledger, merged) == ["needs_review"]


def test_a_merge_of_flagged_memories_is_flagged_and_can_be_confirmed(ledger):
    parts = [ledger.remember(text, source="contract") for text in ("Rent is 5", "Rent is monthly")]
    ledger.source_changed("contract")
    merged = ledger.merge(ids(parts), "Rent is 5 a month").memory
    assert merged.status == "needs_review"
    assert ledger.confirm(merged.id).status == "active"


def test_a_merge_needs_two_current_memories(ledger):
    one, two = ledger.remember("One"), ledger.remember("Two")
    assert code_of(ledger.merge, [one.id, one.id], "x") == "invalid"
    ledger.retract(two.id)
    for dry_run in (True, False):
        assert code_of(ledger.merge, [one.id, two.id], "x", dry_run=dry_run) == "conflict"


def test_an_agents_merge_can_be_approved_in_other_words(ledger, actor):
    parts = [ledger.remember("One"), ledger.remember("Two")]
    proposal = actor("bot").merge(ids(parts), "1 2").memory
    assert ledger.pending().items[0].diff.startswith("- One\n- Two\n+ 1 2")
    edited = ledger.approve(proposal.id, text="One and two")
    assert ids(ledger.memories()) == [edited.id]


def test_use_is_counted_only_in_the_decisions_that_the_reader_may_see(ledger, actor):
    clerk, other = actor("clerk", read=["shop"], write=["shop"]), actor("other")
    price = ledger.remember("Price is 5", scope="shop")
    offer = ledger.remember("Offer a discount", scope="shop", derived_from=[price.id])
    margin = ledger.remember("The margin is thin", scope="board")
    guarded = ledger.remember("Never go below 4", scope="shop", derived_from=[margin.id])
    clerk.context("offer", ids=[offer.id])
    other.context("offer", ids=[offer.id], scope="shop")
    other.context("offer", ids=[offer.id], scope=["shop", "board"])
    other.context("offer", ids=[offer.id, guarded.id], scope="shop")
    ledger.retract(price.id)

    for reader, count in ((ledger, 4), (clerk, 2)):
        assert len(reader.impact(offer.id).decisions) == count
        assert [group.uses for group in reader.review_queue().groups] == [count]
        [stale] = [each for each in reader.check().sections if each.concern == "stale_derivatives"]
        assert f"{count} decisions" in stale.items[0].detail
