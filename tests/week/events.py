"""What happens in a week. An event returns a line for the log, or `None` if it cannot happen now."""

from neighbor import LOCAL_AS, Route

IPV4 = ["0.0.0.0/0", "198.51.100.0/25", "198.51.100.128/25", *(f"20.0.{n}.0/24" for n in range(13))]
IPV6 = ["2001:db8:a00::/40", *(f"2001:db8:{n}::/48" for n in range(1, 8))]
PREFIXES = IPV4 + IPV6
NETWORKS = ["203.0.113.0/24", "20.0.0.0/24", "2001:db8:ffff::/48"]


def pick(week, is_fit):
    fit = [neighbor for neighbor in week.neighbors if is_fit(neighbor)]
    return week.random.choice(fit) if fit else None


def add_routes(week, neighbor, count):
    random = week.random
    for prefix in random.sample(PREFIXES, count):
        first = () if neighbor.asn == LOCAL_AS else (neighbor.asn,)
        as_path = first + tuple(random.sample(range(100, 104), random.randrange(3)))
        route = Route(as_path, random.choice([0, 5, 10]), random.randrange(1, 4), random.choice([50, 100, 150]))
        neighbor.announce(prefix, random.choice([1, 2]) if neighbor.has_add_path else 1, route)


def is_up(week, neighbor):
    return neighbor in week.wanted_up


def announce(week):
    if neighbor := pick(week, lambda one: is_up(week, one)):
        add_routes(week, neighbor, 6)
        return f"{neighbor.address} announces"


def withdraw(week):
    if neighbor := pick(week, lambda one: is_up(week, one) and len(one.routes) > 6):
        for key in week.random.sample(sorted(neighbor.routes), 4):
            neighbor.withdraw(*key)
        return f"{neighbor.address} withdraws"


def go_down(week):
    if neighbor := pick(week, lambda one: is_up(week, one)):
        week.wanted_up.remove(neighbor)
        neighbor.down()
        return f"{neighbor.address} goes down"


def come_back(week):
    if neighbor := pick(week, lambda one: one.is_configured and not is_up(week, one)):
        if neighbor.is_shut_down:
            neighbor.is_shut_down = False
            week.router.change_neighbor(neighbor)
        week.wanted_up.append(neighbor)
        return f"{neighbor.address} returns"


def flap(week):
    if neighbor := pick(week, lambda one: is_up(week, one)):
        neighbor.down()
        del neighbor.routes[week.random.choice(sorted(neighbor.routes))]
        add_routes(week, neighbor, 2)
        return f"{neighbor.address} flaps"


def add(week):
    if neighbor := pick(week, lambda one: not one.is_configured):
        neighbor.is_configured = True
        neighbor.is_shut_down = False
        week.router.change_neighbor(neighbor)
        week.wanted_up.append(neighbor)
        return f"{neighbor.address} is added"


def shut_down(week):
    if neighbor := pick(week, lambda one: is_up(week, one)):
        week.wanted_up.remove(neighbor)
        neighbor.is_shut_down = True
        week.router.change_neighbor(neighbor)
        return f"{neighbor.address} is shut down"


def delete(week):
    if len(week.router.configured()) > 2 and (neighbor := pick(week, lambda one: is_up(week, one))):
        week.wanted_up.remove(neighbor)
        neighbor.is_configured = False
        week.router.change_neighbor(neighbor)
        return f"{neighbor.address} is deleted"


def toggle_add_path(week):
    """One neighbour at a time has it, so that most of the week is without."""
    neighbor = pick(week, lambda one: one.has_add_path) or pick(week, lambda one: is_up(week, one))
    if neighbor:
        neighbor.down()
        neighbor.has_add_path = not neighbor.has_add_path
        neighbor.routes = {key: route for key, route in neighbor.routes.items() if key[1] == 1}
        add_routes(week, neighbor, 12)
        return f"{neighbor.address} turns add-path {'on' if neighbor.has_add_path else 'off'}"


def change_policy(week):
    if neighbor := pick(week, lambda one: is_up(week, one)):
        neighbor.policy = week.random.choice([one for one in ("plain", "refuse", "prefer") if one != neighbor.policy])
        neighbor.has_had_refusals |= neighbor.policy == "refuse"
        week.router.change_neighbor(neighbor)
        return f"{neighbor.address} gets the policy {neighbor.policy}"


def toggle_network(week):
    prefix = week.random.choice(NETWORKS)
    week.router.networks ^= {prefix}
    week.router.change_network(prefix)
    return f"the network {prefix} {'comes' if prefix in week.router.networks else 'goes'}"


def change_unseen(week):
    """Something changes while ribstream cannot hear of it."""
    return withdraw(week) if week.random.random() < 0.5 else go_down(week)


def restart_router(week):
    week.router.kill()
    week.expect_not_synced()
    unseen = change_unseen(week)
    for neighbor in week.neighbors:
        neighbor.down()
    week.router.start()
    return f"the router restarts, and meanwhile {unseen}"


def break_feed(week):
    with week.relay.broken():
        week.expect_not_synced()
        unseen = change_unseen(week)
    return f"the feed breaks, and meanwhile {unseen}"


def restart_replica(week):
    is_orderly = week.random.random() < 0.7
    week.replica.stop(is_orderly)
    with week.relay.broken():
        unseen = change_unseen(week)
        week.replica.start()
        week.expect_not_synced()
    return f"ribstream {'restarts' if is_orderly else 'is killed'}, and meanwhile {unseen}"


EVENTS = [
    *[announce, withdraw, go_down, change_policy, toggle_network, toggle_add_path] * 2,
    *[come_back] * 4,
    *[flap, add, shut_down, delete, restart_router, break_feed, restart_replica],
]
"""One round, which is shuffled. So every kind of event happens in any week."""
UNREPORTED_BY_GOBGP = [shut_down, delete, change_policy]
