//! To ask for more than a process can hold is an error, and leaves it as it was.

use methane_datatype::{Buffer, BufferMut, Datatype, Predefined};
use methane_mpir::{Attachment, Class, Destination, Lent, Mode, Source, Tag};

use crate::machine;

/// More bytes than any address space has.
const VAST: usize = 1 << 60;

/// A byte whose elements all lie in one place.
fn piled_up() -> Datatype {
    Datatype::of(Predefined::Byte).resized(0, 0).unwrap()
}

#[test]
fn a_buffered_send_that_cannot_be_copied_takes_no_room() {
    machine(1).run(1, async |world| {
        let (address, size, piled_up) = (0, VAST, piled_up());
        let attachment = Attachment::Memory { address, size };
        world.send_buffer().attach(attachment).unwrap();
        let send = |data| world.send(data, Destination::Rank(0), Tag::default(), Mode::Buffered);
        let byte = Buffer::from_bytes(&[1]);
        let refused = send(byte.view(VAST, &piled_up).unwrap());
        assert_eq!(refused.unwrap_err().class(), Class::NoMem);
        assert_eq!(send(byte), Ok(()));
    });
}

#[test]
fn an_exchange_in_place_that_cannot_be_copied_fails() {
    machine(1).run(1, async |world| {
        let (mut byte, piled_up) = ([1], piled_up());
        let room = BufferMut::from_bytes(&mut byte).view(VAST, &piled_up);
        let send = (None, Destination::Rank(0), Tag::default());
        let outcome = world.sendreceive(send, (room.unwrap(), Source::Rank(0), None));
        assert_eq!(outcome.await.result.unwrap_err().class(), Class::NoMem);
    });
}

#[test]
fn too_many_partitions_are_refused_at_once() {
    machine(1).run(1, async |world| {
        // SAFETY: there is no memory to outlive.
        let data = unsafe { Lent::new(Buffer::empty()) };
        let (partitions, to) = (i32::MAX as usize, Destination::Rank(0));
        let request = world.partitioned_send_init(data, partitions, to, Tag::default());
        assert_eq!(request.err().map(|error| error.class()), Some(Class::Arg));
    });
}
