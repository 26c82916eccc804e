//! The parts that this program can play as a rank.

use std::process::Command;
use std::time::Duration;

use methane_pmi::{Client, Notice};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, getpid, kill_process};

/// Joins the job, checks everybody's card, and then acts as `part` says.
pub fn play(part: &[String]) {
    let client = methane_pmi::connect().unwrap_or_else(|error| {
        eprintln!("{error}");
        std::process::exit(2)
    });
    meet(&client);
    let part: Vec<_> = part.iter().map(String::as_str).collect();
    let is_last = client.rank() + 1 == client.size();
    match part[..] {
        ["quiet"] => {}
        ["tell"] => tell(&client),
        ["secret"] => println!("{} {:?}", client.job().id, client.job().secret),
        ["cpus"] => println!("{}", client.usable_cpus_of_job_on_node().unwrap()),
        ["parent", script] => assert!(
            Command::new("sh")
                .args(["-c", script])
                .status()
                .unwrap()
                .success()
        ),
        ["sleep"] => {
            println!("{}", std::process::id());
            sleep();
        }
        ["all-abort"] => client.abort(7, "it is hopeless"),
        ["last", ..] if !is_last => sleep(),
        ["last", "aborts", code] => client.abort(code.parse().unwrap(), "it is hopeless"),
        ["last", "exits", status] => std::process::exit(status.parse().unwrap()),
        ["last", "dies"] | ["survive"] if is_last => kill_process(getpid(), Signal::KILL).unwrap(),
        ["survive"] => println!("{:?}", await_notices(&client)),
        _ => panic!("there is no part {part:?}"),
    }
    client.finalize();
}

/// Exchanges twice, with cards that are empty, small, and longer than a line of PMI-1.
fn meet(client: &Client) {
    for round in 0..2 {
        let card =
            |rank: u32| Vec::from_iter((0..(rank + round) % 4 * 1111).map(|at| (at + rank) as u8));
        client.exchange(&card(client.rank())).unwrap();
        for rank in (0..client.size().min(6)).map(|step| (client.rank() + step) % client.size()) {
            assert_eq!(client.card(rank).unwrap(), card(rank));
        }
    }
    assert!(client.card(client.size()).is_err());
}

/// Prints the rank, the size, the program's number and the node of every rank: `1/3 0 011`.
fn tell(client: &Client) {
    let nodes = (0..client.size()).map(|rank| client.placement().node_of(rank).to_string());
    let nodes: String = nodes.collect();
    println!(
        "{}/{} {} {nodes}",
        client.rank(),
        client.size(),
        client.appnum()
    );
}

fn await_notices(client: &Client) -> Vec<Notice> {
    loop {
        let notices = client.take_notices().unwrap();
        if !notices.is_empty() {
            return notices;
        }
        poll(
            &mut [PollFd::new(&client.notice_fd().unwrap(), PollFlags::IN)],
            None,
        )
        .unwrap();
    }
}

/// Outlasts any test, so a job that ends was ended by its launcher.
fn sleep() {
    std::thread::sleep(Duration::from_secs(200));
}
