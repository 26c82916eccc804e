//! For short blocks: rank 0 gathers every rank's row, and deals out the columns. On crowded cores
//! each rank needs only one turn, and only one message each way.
//!
//! Cost: 2(p-1) messages of n bytes, two deep, and room for 2pn bytes at rank 0.

use crate::coll::blocks::{Rooms, Sources};
use crate::coll::steps::{Steps, overwrite};
use crate::coll::{Root, gather, scatter};

pub async fn alltoall(steps: &mut Steps<'_>, blocks: Option<Sources<'_>>, rooms: Rooms<'_>) {
    let result = rooms.whole();
    let data = blocks.map_or(result.as_buffer(), |blocks| blocks.whole());
    let ((rank, size), root) = (steps.place(), Root::Rank(0));
    let (len, held) = (result.len() / size, if rank == 0 { size } else { 0 });
    let [rows, columns] = [(); 2].map(|()| steps.scratch_bytes(held * size * len));
    let (rows, columns) = (rows.buffer(), columns.buffer());

    gather::linear::gather(steps, &Some(data), &Rooms::cut(rows, size), root).await;
    for (from, to) in (0..held).flat_map(|from| (0..size).map(move |to| (from, to))) {
        let block = rows.slice((from * size + to) * len, len).as_buffer();
        overwrite(columns.slice((to * size + from) * len, len), block);
    }
    let columns = Sources::cut(columns.as_buffer(), size);
    scatter::linear::scatter(steps, &columns, &Some(result), root).await;
}
