//! A dump that several cores write while the table changes equals one that is written in one piece.

use query::{EvpnStyle, Families, Format, Progress, Reply, Request, Style, Subject};
use rib::Family;

use crate::bgp_machine::{establish, speaker};
use crate::support::labeled::*;
use crate::support::wire::TIME;

/// Distinguishers of very different sizes. Each change is to one route in each family.
fn change(rng: &mut fastrand::Rng, is_withdrawal: bool) -> [Vec<u8>; 2] {
    let (number, host) = (rng.u32(..30).pow(2) / 30 * rng.u32(..4), rng.u8(..));
    [
        (
            VPN4,
            vpn(number, &format!("10.{host}.0.0/16"), rng.u32(16..99)),
        ),
        (EVPN, mac(number, host, 0, 100)),
    ]
    .map(|(family, route)| {
        if is_withdrawal {
            family.withdraw(&route)
        } else {
            family.announce(&route)
        }
    })
}

#[test]
fn the_parts_of_a_dump_join_up_across_distinguishers() {
    let (mut rng, mut driver, mut parts) = (fastrand::Rng::with_seed(3), speaker(|_| ()), 0);
    establish(&mut driver, 1, &[VPN4.offer(), EVPN.offer()].concat());
    driver.send(
        1,
        &(0..9000)
            .flat_map(|_| change(&mut rng, false))
            .collect::<Vec<_>>(),
    );
    let lists = [
        (Family::Ipv4Vpn, Subject::Routes(None, Style::Detail)),
        (Family::Evpn, Subject::ROUTES),
        (Family::Evpn, Subject::EvpnRoutes(EvpnStyle::Detail)),
    ];
    for ((family, subject), format) in lists
        .into_iter()
        .flat_map(|list| [(list, Format::Json), (list, Format::Text)])
    {
        let mut request = Request::new(Families::Bare(family), subject).in_format(format);
        if let query::Question::Document(document) = &mut request.question {
            document.is_command = true;
        }
        let reply =
            || render::respond(&request, request.snapshots(&driver.rib).unwrap(), TIME).unwrap();
        let (expected, mut walk, mut found) =
            (query::to_vec(reply()).unwrap(), reply(), Vec::new());

        for _ in 0..100_000 {
            let mut chunk = Vec::new();
            let progress = walk.fill(&mut chunk).unwrap();
            found.extend(chunk);
            if progress == Progress::Done {
                break;
            }
            let is_withdrawal = rng.bool();
            driver.send(1, &change(&mut rng, is_withdrawal));
            let ahead: Vec<Box<dyn Reply>> = (0..5)
                .map_while(|_| walk.split(rng.usize(1..30_000)))
                .collect();
            parts += ahead.len();
            found.extend(
                ahead
                    .into_iter()
                    .flat_map(|part| query::to_vec(part).unwrap()),
            );
        }
        assert!(found == expected, "{family} {subject:?} {format:?}");
    }
    assert!(parts > 100, "{parts}");
}
