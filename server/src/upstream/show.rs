//! The only kind of command that may be passed on: a `show` that is known to print no secret.
//!
//! FRR prints passwords and keys for `running-config`, `configuration`, `mgmt` and more, and a later release may add
//! others. So the topics that are safe are listed, and the router is sent each topic in full, never an abbreviation
//! that it could take for another.

/// The words after `show` whose commands are passed on.
const TOPICS: [&str; 38] = [
    "babel",
    "bfd",
    "bgp",
    "bmp",
    "debugging",
    "dmvpn",
    "error",
    "event",
    "evpn",
    "fpm",
    "interface",
    "ip",
    "ipv6",
    "isis",
    "l2vpn",
    "logging",
    "mac",
    "memory",
    "modules",
    "mpls",
    "neighbor",
    "nexthop-group",
    "openfabric",
    "pbr",
    "route-map",
    "route-map-unused",
    "router-id",
    "rpki",
    "sbfd",
    "segment-routing",
    "sr-te",
    "static",
    "thread",
    "version",
    "vrf",
    "vrrp",
    "work-queues",
    "zebra",
];

/// Within those topics, the commands that have these words, in this order, print a password.
const SECRETS: [(&str, &[&str]); 3] = [
    ("isis", &["database", "detail"]),
    ("openfabric", &["database", "detail"]),
    ("sr-te", &["pcep"]),
];

/// A line that begins with the whole word `show`, and that no daemon can take for two commands.
#[derive(Debug, PartialEq, Eq)]
pub struct Show(String);

impl Show {
    /// `None` unless the line is a `show` command, in any abbreviation and with or without `do`.
    pub fn of(line: &str) -> Option<Show> {
        let line = line.trim_ascii();
        if line
            .chars()
            .any(|letter| letter.is_control() && letter != '\t')
        {
            return None;
        }
        // So vtysh asks each daemon when the user types `show running-config`.
        if line == "do write terminal" {
            return Some(Show("show running-config".into()));
        }
        let (verb, rest) = match first_word(line) {
            ("do", rest) => first_word(rest),
            words => words,
        };
        // The word is written out, since the router may know another that begins the same way.
        (!verb.is_empty() && "show".starts_with(verb)).then(|| Show(format!("show {rest}")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `None` if it may print a secret.
    pub fn vetted(&self) -> Option<SafeShow> {
        let (_, command) = first_word(&self.0);
        let (typed, rest) = first_word(command);
        let is_whole = TOPICS.contains(&typed);
        let is_meant = |topic: &&str| {
            if is_whole {
                *topic == typed
            } else {
                topic.starts_with(typed)
            }
        };
        let topics = TOPICS
            .into_iter()
            .filter(is_meant)
            .filter(|topic| !prints_secret(topic, rest));
        let readings: Vec<String> = topics
            .map(|topic| format!("show {topic} {rest}").trim_end().into())
            .collect();
        (!typed.is_empty() && !readings.is_empty()).then_some(SafeShow(readings))
    }
}

fn prints_secret(topic: &str, rest: &str) -> bool {
    let has_in_order = |words: &[&str]| {
        let mut typed = rest.split_ascii_whitespace();
        words
            .iter()
            .all(|word| typed.any(|typed| word.starts_with(typed)))
    };
    SECRETS
        .iter()
        .any(|(other, words)| *other == topic && has_in_order(words))
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once([' ', '\t'])
        .map_or((text, ""), |(word, rest)| (word, rest.trim_ascii_start()))
}

/// A command that prints no secret. Nothing else can be sent to the router.
#[derive(Debug)]
pub struct SafeShow(Vec<String>);

impl SafeShow {
    /// What the replica checks itself against.
    pub fn summary() -> SafeShow {
        SafeShow(vec![ingest::summary::COMMAND.into()])
    }

    /// The lines that it may stand for, one for each topic that begins as it was typed. There is at least one.
    pub fn readings(&self) -> &[String] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn readings(line: &str) -> Vec<String> {
        Show::of(line)
            .unwrap()
            .vetted()
            .map_or_else(Vec::new, |command| command.0)
    }

    #[test]
    fn show_and_its_topic_are_written_out() {
        for line in [
            "show ip route",
            " sh  ip route\n",
            "do\ts ip route",
            "do sho ip route",
        ] {
            assert_eq!(readings(line), ["show ip route"]);
        }
        assert_eq!(readings("sh ver"), ["show version"]);
        assert_eq!(readings("sh st"), ["show static"]);
        assert_eq!(readings("sh ev vni"), ["show event vni", "show evpn vni"]);
        assert_eq!(
            readings("sh isis neighbor detail"),
            ["show isis neighbor detail"]
        );
    }

    #[test]
    fn what_may_print_a_secret_has_no_reading() {
        for line in [
            "show",
            "show running-config",
            "sh ru",
            "do write terminal",
            "show star",
            "show c running json",
            "show mg datastore-contents json",
            "show yang operational-data /frr-keychain:x",
            "show history",
            "show | include password",
            "show is vrf all da\tde",
            "show openfabric database r1.00-00 d json",
            "show sr-te pc session",
        ] {
            assert_eq!(readings(line), [""; 0], "{line:?}");
        }
    }

    #[test]
    fn nothing_but_show_passes() {
        let others = [
            "",
            "do",
            "shutdown",
            "showx",
            "do do show x",
            "no show",
            "clear bgp *",
            "write",
            "do write memory",
        ];
        let framed = [
            "show x\nclear bgp *",
            "show x\rconf t",
            "show x\0conf t",
            "show\u{85}x",
            "! show",
            "show\u{a0}x",
        ];
        for line in others.into_iter().chain(framed) {
            assert_eq!(Show::of(line), None, "{line:?}");
        }
    }
}
