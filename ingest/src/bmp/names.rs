//! The names of routers, instances and views.

use rib::{Family, PerFamily};

/// A name that is one word in a command and needs no escaping in a URL.
pub(super) fn one_word(text: &str) -> String {
    const MOST_CHARACTERS: usize = 64;
    let is_safe = |c: char| c.is_alphanumeric() || matches!(c, '-' | '.' | ':');
    text.chars()
        .take(MOST_CHARACTERS)
        .map(|c| if is_safe(c) { c } else { '_' })
        .collect()
}

/// The name of an instance, from that of its table. `None` if that only says "the global one".
pub(super) fn instance(table_name: &str) -> Option<String> {
    let name = one_word(
        table_name
            .trim_end_matches(".inet.0")
            .trim_end_matches(".inet6.0"),
    );
    let is_global = ["default", "global", "inet.0", "inet6.0", "_public_", "all"]
        .contains(&name.to_ascii_lowercase().as_str());
    (!is_global && !name.is_empty()).then_some(name)
}

/// The families of a Junos table, by its name.
pub(super) fn family(table_name: &str) -> Option<PerFamily<bool>> {
    let is_named = |family: Family| {
        // These tables hold labelled routes too.
        let ending = match family {
            Family::Ipv4 | Family::Ipv4Labeled => "inet.0",
            Family::Ipv6 | Family::Ipv6Labeled => "inet6.0",
            Family::Ipv4Vpn | Family::Ipv6Vpn | Family::Evpn => return false,
        };
        table_name
            .strip_suffix(ending)
            .is_some_and(|stem| stem.is_empty() || stem.ends_with('.'))
    };
    Some(PerFamily::from_fn(is_named)).filter(|families| families.0.contains(&true))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_one_harmless_word() {
        assert_eq!(one_word("core 1/<b>\"é"), "core_1__b__é");
        assert_eq!(
            ["A7.inet.0", "A7.inet6.0", "inet6.0", "Global"].map(instance),
            [Some("A7".into()), Some("A7".into()), None, None]
        );
    }
}
