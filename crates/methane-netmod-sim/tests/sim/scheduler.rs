//! A token passed round a ring, under the scheduler.

use methane_netmod_sim::{Network, Options, Rank, Step};
use methane_transport::*;

fn process(index: u32) -> ProcessId {
    let world = WorldId(1);
    ProcessId { world, index }
}

/// Notes the token, or the loss of a neighbour.
struct Heard(bool);

impl Sink for Heard {
    fn connected(&mut self, _: Endpoint, _: ProcessId) {}

    fn frame(&mut self, _: Endpoint, _: &Header, _: &[u8]) -> Flow {
        self.0 = true;
        Flow::Continue
    }

    fn transferred(&mut self, _: Token, _: Result<(), Error>) {}

    fn lost(&mut self, _: Endpoint, _: Error) {
        self.0 = true;
    }
}

/// Each rank sends to the next once it has heard something. Rank 0 may start unprompted.
fn ring(network: &Network, size: u32, start: bool) -> Vec<Rank<'static>> {
    let rank = |index| -> Rank {
        let mut netmod = network.attach(process(index));
        let next = netmod.connect(process((index + 1) % size), &[]).unwrap();
        let (mut heard, mut sent) = (Heard(start && index == 0), false);
        let step = move || {
            netmod.poll(&mut heard);
            if heard.0 && !sent {
                sent = netmod.try_send(next, &Header::default(), b"token") == Sent::Done;
            }
            if sent { Step::Finished } else { Step::Idle }
        };
        (process(index), Box::new(step))
    };
    (0..size).map(rank).collect()
}

#[test]
fn waiting_ranks_are_not_stepped() {
    let network = Network::new(1, Options::default());
    network.run(ring(&network, 16_384, true)).unwrap();
    assert!(network.steps() < 8 * 16_384);
    assert_eq!(network.all_traffic().len(), 16_384);
    assert_eq!(network.traffic(process(3), process(4)).bytes, 5);
}

#[test]
fn a_deadlock_names_its_ranks() {
    let network = Network::new(1, Options::default());
    let stuck = network.run(ring(&network, 3, false)).unwrap_err();
    assert_eq!(stuck.ranks, [0, 1, 2].map(process));
}

#[test]
fn a_death_wakes_the_neighbour_and_a_seed_replays_it() {
    let steps = |seed| {
        let network = Network::new(seed, Options::default());
        network.kill_within(process(1), 20);
        let stuck = network.run(ring(&network, 4, false)).unwrap_err();
        assert!(network.is_dead(process(1)));
        assert_eq!(stuck.ranks, [2, 3].map(process));
        stuck.steps
    };
    let runs: Vec<_> = (0..20).map(steps).collect();
    assert_eq!(runs, (0..20).map(steps).collect::<Vec<_>>());
    assert!(runs.iter().any(|&count| count != runs[0]));
}
