"""Holds ribstream in front of FRR against FRR alone, as vtysh sees them."""

import signal
import string
import subprocess

from network import ON_ROUTER
from router import ask_vty

FRONT_DIR = "/run/ribstream"
"""ribstream's sockets, as the router's tree has them."""
STILL = """
show version
sh ver
show route-map
show bgp community-list
show ip prefix-list
show bgp ipv4 route-map plain
show bgp ipv4 community-list unwanted
show bgp ipv4 dampening parameters
show bgp ipv4 neighbors 192.0.2.99 routes
show bgp l2vpn evpn summary json
show bgp peer-group
show bgp martian next-hop
show bgp vrf nowhere ipv4
show bgp views
show debugging
show interface brief
show ip route summary json
show vrf
""".strip().splitlines()
"""Commands whose replies have no clock in them, and so must be equal."""
MOVING = """
show bgp summary
show bgp summary failed json
show bgp vrf all summary json
show bgp vrfs json
show bgp neighbors json
show bgp neighbors {peer} graceful-restart
show bgp ipv4 neighbors {peer} advertised-routes json
show bgp ipv4 neighbors {peer} received-routes
show bgp ipv4 neighbors {peer} prefix-counts
show bgp ipv4 neighbors {peer} flap-statistics
show bgp ipv4 20.0.0.0/24 multipath
show bgp ipv4 self-originate
show bgp ipv4 detail json
show bgp ipv6 wide
show bgp ipv4 update-groups
show bgp nexthop
show bgp memory
show bmp
show ip route json
show ipv6 route
show ip nht
show memory
show event cpu
""".strip().splitlines()
"""Those must end alike."""


def vtysh(router, folder, command):
    line = [*ON_ROUTER, "chroot", router.tree, "vtysh", "--vty_socket", folder, "-c", command]
    ended = subprocess.run(line, capture_output=True, text=True, timeout=60, check=False)
    return ended.returncode, ended.stdout


def check_commands(week):
    peer = week.router.configured()[0].address
    for command in STILL + MOVING:
        theirs, ours = (vtysh(week.router, folder, command.format(peer=peer)) for folder in ("/run/frr", FRONT_DIR))
        is_alike = ours == theirs if command in STILL else (ours[0], bool(ours[1])) == (theirs[0], bool(theirs[1]))
        assert is_alike, f"{command}: FRR gives {theirs}, and ribstream {ours}"
    assert vtysh(week.router, FRONT_DIR, "clear bgp *")[0] != 0
    check_secrets(week.router)


def check_secrets(router):
    """No abbreviation of any `show` prints a password, where FRR's own socket does."""
    secret = "not-for-scrapers"
    router.configure(["neighbor guarded peer-group", f"neighbor guarded password {secret}"])
    assert secret in vtysh(router, "/run/frr", "show running-config")[1]
    refusal = vtysh(router, FRONT_DIR, "show running-config")[1]
    assert secret not in refusal and "FRR's own socket" in refusal, refusal
    listed = [line.split() for line in router.ask("list")[1].splitlines()]
    topics = {words[1] for words in listed if words[:1] == ["show"] and words[1][0] in string.ascii_lowercase}
    assert "running-config" in topics
    for word in {topic[:length] for topic in topics for length in range(1, len(topic) + 1)}:
        for rest in ("", "running", "peer-group", "neighbors json"):
            reply = ask_vty(router.tree / FRONT_DIR[1:] / "bgpd.vty", f"sh {word} {rest}")[1]
            assert secret not in reply, f"sh {word} {rest}"
    router.configure(["no neighbor guarded peer-group"])


def check_hanging(week):
    bgpd = week.router.processes[-1]
    bgpd.send_signal(signal.SIGSTOP)
    try:
        code, text = vtysh(week.router, FRONT_DIR, "show bgp summary")
        assert code != 0 and "--upstream-timeout" in text, text
        assert '"routes"' in vtysh(week.router, FRONT_DIR, "show bgp ipv4 json")[1]
        assert vtysh(week.router, FRONT_DIR, "show ip route")[0] == 0
    finally:
        bgpd.send_signal(signal.SIGCONT)
