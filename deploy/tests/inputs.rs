//! The files and flags that shape a chain.

use std::{fs, path::PathBuf, time::Duration};

use sotto_deploy::{FOUR_REGIONS, LOCAL, PortLease, Rounded, RttTable, TopologyArgs, weigh};
use sotto_types::Weight;
use tempfile::TempDir;

fn with_file<T>(
    name: &str,
    text: &str,
    read: impl Fn(PathBuf) -> anyhow::Result<T>,
) -> Result<T, String> {
    let folder = TempDir::new().expect("a temporary folder");
    let path = folder.path().join(name);
    fs::write(&path, text).expect("the folder is writable");
    read(path).map_err(|error| format!("{error:#}"))
}

fn rtt(name: &str, text: &str) -> Result<RttTable, String> {
    with_file(name, text, |path| RttTable::read(&path))
}

fn round(text: &str, validators: usize, total: Option<u32>) -> Result<Rounded, String> {
    with_file("stakes.csv", text, |path| weigh(validators, Some(&path), total.map(Weight)))
}

fn each(rounded: &Rounded) -> Vec<u32> {
    rounded.weights.iter().map(|(_, weight)| weight.0).collect()
}

fn weights(text: &str, validators: usize) -> Result<(Vec<u32>, f64), String> {
    round(text, validators, None).map(|rounded| (each(&rounded), rounded.error.any_coalition))
}

#[test]
fn a_link_is_delayed_by_half_its_round_trip_and_nodes_take_regions_in_turn() {
    let geography = RttTable::built_in().select(&FOUR_REGIONS).unwrap();
    assert_eq!(geography.delay(0, 3), Duration::from_millis(75));
    assert_eq!(geography.delay(3, 0), Duration::from_millis(75));
    assert_eq!(geography.region_of(5), "us-west-2");
    assert_eq!(geography.delay(1, 5), Duration::from_micros(2500));
}

#[test]
fn json_and_csv_as_people_save_it_give_the_same_table() {
    let json = r#"{"data": {"a": {"a": 1, "b": 20.5}, "b": {"a": 30, "b": null}}}"#;
    let saved = "\u{feff}from \\ to, A ,\"B\",\r\n\r\n,,,\r\na,1,20.5,\r\nB, 30,,\r\n";
    assert_eq!(rtt("rtt.JSON", json).unwrap(), rtt("rtt.csv", saved).unwrap());
    let geography = rtt("rtt.csv", saved).unwrap().select(&["A", " b"]).unwrap();
    let delays = [(0, 1), (1, 0), (1, 1)].map(|(from, to)| geography.delay(from, to).as_micros());
    assert_eq!(delays, [10_250, 15_000, 0]);
}

#[test]
fn a_doubtful_matrix_is_refused_with_its_cause() {
    for (text, cause) in [
        ("", "empty"),
        ("from;a;b\na;0;5\n", "separated by commas"),
        (",a,b\r\na,0,5\r\nb,5 ms,0\r\n", "line 3, column 2: \"5 ms\""),
        (",a,b\na,0,12,5\n", "line 2 has 4 cells"),
        (",a,b\na,0,-5\n", "\"-5\""),
        (",a,b\na,0,99999\n", "0 to 10000 ms"),
        (",a,b\na,0,5\na,0,6\n", "two values"),
        (",a,b\nmean,0,5\n", "not one of the header's regions"),
        (",a,\u{1b}[2J\na,0,5\n", "cannot name a region"),
    ] {
        let error = rtt("rtt.csv", text).unwrap_err();
        assert!(error.contains(cause), "{text:?}: {error}");
    }
}

#[test]
fn an_unknown_region_gets_the_nearest_names_and_a_missing_link_is_named() {
    let error = |regions: &[&str]| RttTable::built_in().select(regions).unwrap_err().to_string();
    assert!(error(&["eu-centarl-1"]).contains("nearest names are eu-central-1, ca-central-1"));
    assert!(error(&["local", "us-east-1"]).contains("between local and us-east-1"));
}

#[test]
fn slow_links_stretch_the_round_timeout() {
    let topology = with_file("rtt.csv", ",earth,moon\nearth,0,2600\n", |path| {
        TopologyArgs { rtt: Some(path), ..Default::default() }.topology(&[LOCAL])
    });
    assert_eq!(topology.unwrap().parameters.round_timeout_ms, 500 + 2 * 2600);
}

#[test]
fn the_largest_stakes_become_the_smallest_weights_that_fit_them() {
    let text = "\u{feff}Validator, Stake\r\na,100\r\n,\r\nb,3e2\r\nc,1\r\nd,200.0\r\ne,0\r\n";
    assert_eq!(weights(text, 3).unwrap(), (vec![3, 2, 1], 0.0));
    assert_eq!(weights("stake\n1001\n1000\n999\n", 3).unwrap().0, [1, 1, 1]);
}

#[test]
fn a_stake_too_small_to_round_keeps_weight_one_and_the_error_says_so() {
    let (weights, error) = weights("stake\n999\n1\n", 2).unwrap();
    assert_eq!(weights, [15, 1]);
    assert!((error - (1.0 / 16.0 - 0.001)).abs() < 1e-9, "{error}");
}

#[test]
fn a_chosen_total_is_met_exactly_or_refused() {
    let text = "stake\n50\n30\n20\n";
    assert_eq!(each(&round(text, 3, Some(1000)).unwrap()), [500, 300, 200]);
    assert_eq!(each(&round(text, 3, Some(4)).unwrap()), [2, 1, 1]);
    assert_eq!(each(&weigh(3, None, Some(Weight(14))).unwrap()), [5, 5, 4]);
    for total in [0, 2, 4097, u32::MAX] {
        let error = round(text, 3, Some(total)).unwrap_err();
        assert!(error.contains("from 3, one for each validator, to 4096"), "{error}");
    }
}

#[test]
fn the_error_in_the_one_third_bound_is_that_of_the_cheapest_fatal_coalition() {
    let stakes = [310, 270, 190, 110, 70, 40, 10];
    let text = format!("stake\n{}", stakes.map(|stake| format!("{stake}\n")).concat());
    for total in 7..60 {
        let rounded = round(&text, 7, Some(total)).unwrap();
        let sum = |set: u32, values: &[u32]| -> u32 {
            (0..7).filter(|member| (set >> member) & 1 == 1).map(|member| values[member]).sum()
        };
        let fatal = (0..1 << 7).filter(|&set| 3 * sum(set, &each(&rounded)) >= total);
        let cheapest = fatal.map(|set| sum(set, &stakes)).min().unwrap();
        let expected = (1.0 / 3.0 - f64::from(cheapest) / 1000.0).max(0.0);
        assert!((rounded.error.one_third - expected).abs() < 1e-9, "{total}: {rounded:?}");
    }
}

#[test]
fn doubtful_stakes_are_refused_with_their_cause() {
    for (text, cause) in [
        ("validator;stake\na;5\n", "separated by commas"),
        ("a,5\nb,6\n", "named \"stake\""),
        ("validator,stake\na,1,000\nb,5\n", "line 2 has 3 cells"),
        ("validator,stake\na,\"1,000\"\nb,5\n", "\"1,000\""),
        ("validator,stake\na,5\nb,\n", "line 3, column 2"),
        ("validator,stake\na,5\nb,NaN\n", "\"NaN\""),
        ("validator,stake\na,5\nb,6\nTotal,11\n", "line 4 is a total"),
        ("validator,stake\na,5\nb,0\n", "only 1 have a stake"),
    ] {
        let error = weights(text, 2).unwrap_err();
        assert!(error.contains(cause), "{text:?}: {error}");
    }
}

#[test]
fn leases_that_are_held_together_share_no_port() {
    let leases: Vec<_> = (0..100).map(|_| PortLease::take(20).unwrap()).collect();
    let mut firsts: Vec<_> = leases.iter().map(PortLease::first).collect();
    firsts.sort_unstable();
    assert!(firsts.windows(2).all(|pair| pair[1] - pair[0] >= 20), "{firsts:?}");
}
