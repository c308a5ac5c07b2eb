use sotto_types::{Blob, BlockId, codec};

use super::*;
use crate::{Command, Consensus, Event, Header, Message, Record, Timing};

const TIMING: Timing = Timing {
    block_interval: INTERVAL,
    idle_interval: Duration::from_millis(500),
    round_timeout: Duration::from_millis(1500),
};

/// Validator 0, with all that it has asked for.
struct Rig {
    consensus: Consensus,
    commands: Vec<Command>,
    now: Timestamp,
}

impl Rig {
    fn new() -> Self {
        let (now, identity) = (Timestamp(1_000_000), Some((ValidatorId(0), Arc::new(key(0)) as _)));
        let (consensus, commands) = Consensus::start(
            committee(),
            TIMING,
            identity,
            genesis().reference(),
            genesis(),
            [],
            now,
        );
        Self { consensus, commands, now }
    }

    fn handle(&mut self, event: Event) {
        self.commands.extend(self.consensus.handle(self.now, event));
    }

    fn receive(&mut self, message: Message) {
        self.handle(Event::Message(checker().message(message).unwrap()));
    }

    /// Delivers a proposal, and finds its payload valid if asked.
    fn offer(&mut self, proposal: Proposal) {
        let block = proposal.block.clone();
        self.receive(Message::Proposal(proposal));
        if self.commands.contains(&Command::Connected(block.clone())) {
            self.handle(Event::Valid(block.reference()));
        }
    }

    fn votes(&mut self, signers: &[u16], phase: Phase, block: &Block) {
        signers
            .iter()
            .for_each(|&s| self.receive(Message::Vote(vote(s, phase, block.reference()))));
    }

    fn has_sent(&self, claim: Claim) -> bool {
        self.commands
            .iter()
            .any(|c| matches!(c, Command::Broadcast(sent) if sent.claim().claim == claim))
    }

    fn committed(&self) -> Vec<u64> {
        let round = |command: &Command| match command {
            Command::Committed(committed) => {
                Some(checker().final_block(committed.clone()).unwrap().block.round().0)
            }
            _ => None,
        };
        self.commands.iter().filter_map(round).collect()
    }
}

#[test]
fn a_block_is_voted_for_certified_and_committed_with_each_signature_stored_first() {
    let (mut rig, one) = (Rig::new(), child(&genesis(), 1));
    rig.receive(Message::Proposal(proposal(&genesis(), 1, None)));
    assert!(!rig.has_sent(Claim::Vote(one.reference())));
    rig.handle(Event::Valid(one.reference()));
    rig.votes(&[1, 2], Phase::Certify, &one);
    rig.votes(&[1, 1], Phase::Commit, &one);
    assert_eq!((rig.committed(), rig.consensus.round()), (vec![], Round(2)));
    rig.votes(&[2], Phase::Commit, &one);
    assert_eq!(rig.committed(), [1]);

    let step = |command: &Command| match command {
        Command::Persist(Record::Block(_)) => Some("block"),
        Command::Persist(Record::Qc(_)) => Some("qc"),
        Command::Persist(Record::Signing(_)) => Some("state"),
        Command::Broadcast(message) => Some(message.claim().claim.kind()),
        _ => None,
    };
    let steps: Vec<_> = rig.commands.iter().filter_map(step).collect();
    assert_eq!(steps, ["block", "state", "vote", "qc", "state", "commit vote"]);
}

#[test]
fn a_qc_commits_the_parent_only_from_the_very_next_round() {
    let (mut rig, one) = (Rig::new(), child(&genesis(), 1));
    let (five, six) = (child(&one, 5), child(&child(&one, 5), 6));
    rig.offer(proposal(&genesis(), 1, None));
    rig.offer(proposal(&one, 5, Some(tc(4, &one))));
    rig.offer(proposal(&five, 6, None));
    assert_eq!(rig.committed(), [0; 0]);
    rig.votes(OTHERS, Phase::Certify, &six);
    assert_eq!(rig.committed(), [1, 5]);
}

#[test]
fn a_commit_abandons_the_other_branches() {
    let (mut rig, one, two) = (Rig::new(), child(&genesis(), 1), child(&genesis(), 2));
    rig.offer(proposal(&genesis(), 1, None));
    rig.offer(proposal(&genesis(), 2, Some(tc(1, &genesis()))));
    rig.votes(OTHERS, Phase::Commit, &two);
    assert_eq!(rig.committed(), [2]);
    assert!(rig.commands.contains(&Command::Abandoned(one.reference())));
}

#[test]
fn a_commit_waits_for_missing_ancestors_and_takes_only_those_asked_for() {
    let (mut rig, one) = (Rig::new(), child(&genesis(), 1));
    let two = child(&one, 2);
    rig.votes(OTHERS, Phase::Commit, &two);
    rig.handle(Event::Fetched(child(&genesis(), 2)));
    assert_eq!((rig.consensus.missing(), rig.commands.len()), (vec![two.reference()], 0));
    rig.handle(Event::Fetched(two));
    assert_eq!(rig.consensus.missing(), [one.reference()]);
    rig.handle(Event::Fetched(one));
    assert_eq!((rig.committed(), rig.consensus.missing()), (vec![1, 2], vec![]));
}

#[test]
fn a_proposal_with_any_wrong_header_field_gets_no_vote() {
    let edits: [fn(&mut Header); 5] = [
        |header| header.author = ValidatorId(2),
        |header| header.height.0 += 1,
        |header| header.time.0 -= 1,
        |header| header.last_payload_time.0 += 1,
        |header| header.penalties = child(&child(&genesis(), 1), 3).header().penalties.clone(),
    ];
    for edit in edits {
        let mut header = child(&genesis(), 1).header().clone();
        edit(&mut header);
        let block = codec::decode(&codec::encode(&(header, Vec::<Blob>::new()))).unwrap();
        let mut rig = Rig::new();
        rig.offer(propose(block, qc(&genesis()), None));
        assert_eq!(rig.commands, []);
    }
}

#[test]
fn a_time_ahead_of_the_clock_only_delays_the_vote() {
    let mut rig = Rig::new();
    let time = rig.now + Duration::from_millis(300);
    let block = Arc::new(genesis().child(&committee(), Round(1), time, Vec::new()));
    rig.offer(propose(block.clone(), qc(&genesis()), None));
    assert!(!rig.has_sent(Claim::Vote(block.reference())));
    assert_eq!(rig.consensus.deadline(), time);
    rig.now = time;
    rig.handle(Event::Tick);
    assert!(rig.has_sent(Claim::Vote(block.reference())));
}

#[test]
fn timeouts_from_over_a_third_trigger_ones_own_and_end_the_round() {
    let (mut rig, own) = (Rig::new(), Claim::Timeout { round: Round(1), qc_round: Round(0) });
    rig.receive(Message::Timeout(timeout(1, 1, &genesis(), None)));
    rig.receive(Message::Timeout(timeout(1, 1, &genesis(), None)));
    assert!(!rig.has_sent(own));
    rig.receive(Message::Timeout(timeout(2, 1, &genesis(), None)));
    assert!(rig.has_sent(own));
    assert_eq!(rig.consensus.round(), Round(2));
}

#[test]
fn a_flood_of_votes_for_future_rounds_is_not_kept() {
    let (mut rig, one) = (Rig::new(), child(&genesis(), 1));
    for round in (1..300).chain([u64::MAX - 1, u64::MAX]).map(Round) {
        rig.receive(Message::Vote(vote(
            3,
            Phase::Certify,
            BlockRef { round, id: BlockId::default() },
        )));
    }
    assert_eq!((rig.consensus.tallies(), rig.consensus.round()), (17, Round(1)));
    rig.offer(proposal(&genesis(), 1, None));
    rig.votes(&[1, 2], Phase::Certify, &one);
    assert_eq!(rig.consensus.round(), Round(2));
}

#[test]
fn two_proposals_votes_or_timeouts_for_one_round_are_evidence() {
    let (mut rig, one) = (Rig::new(), child(&genesis(), 1));
    let other = Arc::new(genesis().child(&committee(), Round(1), Timestamp(60_000), Vec::new()));
    for block in [&one, &other] {
        rig.offer(propose(block.clone(), qc(&genesis()), None));
        rig.votes(&[1], Phase::Certify, block);
    }
    for highest in [&genesis(), &one] {
        rig.receive(Message::Timeout(timeout(1, 2, highest, Some(tc(1, &genesis())))));
    }
    let caught = |command: &Command| match command {
        Command::Equivocated(pair) => Some((pair.first.signer.0, pair.second.claim.kind())),
        _ => None,
    };
    let caught: Vec<_> = rig.commands.iter().filter_map(caught).collect();
    assert_eq!(caught, [(1, "proposal"), (1, "vote"), (1, "timeout")]);
    assert!(!rig.has_sent(Claim::Vote(other.reference())));
}
