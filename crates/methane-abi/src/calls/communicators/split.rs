//! Splitting by colour and by hardware.

use methane_mpir::hardware::Level;
use methane_mpir::{RESOURCE_TYPE, SplitType};

use crate::prelude::*;

/// `MPI_Comm_split`.
pub fn comm_split(comm: Handle<Comm>, color: i32, key: i32, new: New<Comm>) -> Result<()> {
    new.set_null();
    let colour = u32::try_from(color).ok();
    let is_valid = colour.is_some() || color == abi().undefined;
    ensure!(
        is_valid,
        Arg,
        "color is {color}, which is negative and not MPI_UNDEFINED"
    );
    new.set_child(comm, runtime::device().block_on(comm.split(colour, key))?)
}

/// `MPI_Comm_split_type`: an unguided split writes the kind of hardware that it chose into `info`.
pub fn comm_split_type(
    comm: Handle<Comm>,
    split_type: i32,
    key: i32,
    info: Option<Handle<InfoObject>>,
    new: New<Comm>,
) -> Result<()> {
    new.set_null();
    let kind = (split_type != abi().undefined)
        .then(|| split_type_of(split_type))
        .transpose()?;
    let hints = info.map_or_else(Info::new, |info| info.hints().clone());
    let child = runtime::device().block_on(comm.split_type(kind, key, &hints))?;
    if let (Some(SplitType::HardwareUnguided), Some(child), Some(info)) = (kind, &child, info) {
        info.hints()
            .extend(child.info().iter().filter(|&(key, _)| key == RESOURCE_TYPE));
    }
    new.set_child(comm, child)
}

fn split_type_of(number: i32) -> Result<SplitType> {
    let (abi, level) = (abi(), SplitType::Level);
    let types = [
        (abi.comm_type_shared, SplitType::Shared),
        (abi.comm_type_hw_guided, SplitType::HardwareGuided),
        (abi.comm_type_hw_unguided, SplitType::HardwareUnguided),
        (abi.comm_type_resource_guided, SplitType::ResourceGuided),
        (abi.comm_type_hwthread, level(Level::Thread)),
        (abi.comm_type_core, level(Level::Core)),
        (abi.comm_type_l1cache, level(Level::L1)),
        (abi.comm_type_l2cache, level(Level::L2)),
        (abi.comm_type_l3cache, level(Level::L3)),
        (abi.comm_type_socket, level(Level::Package)),
        (abi.comm_type_numa, level(Level::Numa)),
        (abi.comm_type_board, level(Level::Machine)),
        (abi.comm_type_host, level(Level::Machine)),
        (abi.comm_type_cu, level(Level::Machine)),
        (abi.comm_type_cluster, SplitType::Cluster),
    ];
    let found = types.into_iter().find(|&(known, _)| known == number);
    Ok(found
        .ok_or_else(|| error!(Arg, "split_type is {number}, which is no type"))?
        .1)
}

/// `MPI_Get_hw_resource_info`.
pub fn get_hw_resource_info(info: New<InfoObject>) -> Result<()> {
    info.set(runtime::process().hardware().info())?;
    Ok(())
}
