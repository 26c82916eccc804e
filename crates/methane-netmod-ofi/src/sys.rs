//! The part of libfabric's C interface that is used. A struct that only the library allocates stops
//! at its last field of interest. A test checks every offset and constant against the headers.

#![allow(non_camel_case_types, dead_code)]

use std::ffi::{c_char, c_int, c_void};

use libc::iovec;

/// A pointer, or a function, that is never followed.
type Opaque = *mut c_void;

macro_rules! declare {
    (
        $(const $constant:ident: $kind:ty = $value:expr;)*
        $(struct $name:ident { $($field:ident: $type:ty,)* })*
    ) => {
        $(pub const $constant: $kind = $value;)*

        $(
            #[derive(Clone, Copy)]
            #[repr(C)]
            pub struct $name { $(pub $field: $type,)* }
        )*

        /// C expressions, each with the value that it has here.
        #[cfg(test)]
        fn claims() -> Vec<(String, u64)> {
            let offset = |name, field: &str| {
                format!("offsetof(struct {name}, {})", field.trim_start_matches("r#"))
            };
            vec![
                $((stringify!($constant).to_owned(), $constant as u64),)*
                $($((
                    offset(stringify!($name), stringify!($field)),
                    std::mem::offset_of!($name, $field) as u64,
                ),)*)*
            ]
        }
    };
}

/// A function that opens an object of type `T` under a `Parent`.
type Open<Parent, Attributes, T> =
    unsafe extern "C" fn(*mut Parent, *mut Attributes, *mut *mut T, Opaque) -> c_int;

/// `fi_send` or `fi_recv`: endpoint, buffer, length, descriptor, address, context.
type Post = unsafe extern "C" fn(*mut fid_ep, *mut u8, usize, Opaque, u64, Opaque) -> isize;

/// `fi_read`: as [`Post`], with a remote address and key before the context.
type Read =
    unsafe extern "C" fn(*mut fid_ep, *mut u8, usize, Opaque, u64, u64, u64, Opaque) -> isize;

/// `fi_inject`: endpoint, buffer, length, address.
type Inject = unsafe extern "C" fn(*mut fid_ep, *const u8, usize, u64) -> isize;

/// `fi_tsendv`: endpoint, pieces, descriptors, count, address, tag, context.
type SendTagged =
    unsafe extern "C" fn(*mut fid_ep, *const iovec, Opaque, usize, u64, u64, Opaque) -> isize;

/// `fi_trecvv`: as [`SendTagged`], with the bits to ignore after the tag.
type ReceiveTagged =
    unsafe extern "C" fn(*mut fid_ep, *const iovec, Opaque, usize, u64, u64, u64, Opaque) -> isize;

/// `fi_mr_reg`: domain, buffer, length, access, offset, key, flags, result, context.
type Register = unsafe extern "C" fn(
    *mut fid,
    *const u8,
    usize,
    u64,
    u64,
    u64,
    u64,
    *mut *mut fid_mr,
    Opaque,
) -> c_int;

declare! {
    const FI_MSG: u64 = 1 << 1;
    const FI_RMA: u64 = 1 << 2;
    const FI_TAGGED: u64 = 1 << 3;
    const FI_READ: u64 = 1 << 8;
    const FI_RECV: u64 = 1 << 10;
    const FI_SEND: u64 = 1 << 11;
    const FI_REMOTE_READ: u64 = 1 << 12;
    const FI_INJECT_COMPLETE: u64 = 1 << 26;
    const FI_TRANSMIT_COMPLETE: u64 = 1 << 27;
    const FI_CONTEXT2: u64 = 1 << 52;
    const FI_CONTEXT: u64 = 1 << 59;
    const FI_ADDR_UNSPEC: u64 = u64::MAX;
    const FI_MR_BASIC: c_int = 1;
    const FI_MR_LOCAL: c_int = 1 << 2;
    const FI_MR_VIRT_ADDR: c_int = 1 << 4;
    const FI_MR_ALLOCATED: c_int = 1 << 5;
    const FI_MR_PROV_KEY: c_int = 1 << 6;
    const FI_MR_ENDPOINT: c_int = 1 << 9;
    const FI_EP_RDM: c_int = 3;
    const FI_THREAD_DOMAIN: c_int = 3;
    const FI_RM_ENABLED: c_int = 2;
    const FI_GETWAIT: c_int = 5;
    const FI_ENABLE: c_int = 6;
    const FI_WAIT_NONE: c_int = 0;
    const FI_WAIT_FD: c_int = 3;
    const FI_CQ_FORMAT_MSG: c_int = 2;
    const FI_EAGAIN: c_int = libc::EAGAIN;
    const FI_ENOSYS: c_int = libc::ENOSYS;
    const FI_EAVAIL: c_int = 259;

    struct fi_info {
        next: *mut fi_info,
        caps: u64,
        mode: u64,
        addr_format: u32,
        src_addrlen: usize,
        dest_addrlen: usize,
        src_addr: Opaque,
        dest_addr: Opaque,
        handle: Opaque,
        tx_attr: *mut fi_tx_attr,
        rx_attr: Opaque,
        ep_attr: *mut fi_ep_attr,
        domain_attr: *mut fi_domain_attr,
        fabric_attr: *mut fi_fabric_attr,
    }
    struct fi_tx_attr {
        caps: u64,
        mode: u64,
        op_flags: u64,
        msg_order: u64,
        comp_order: u64,
        inject_size: usize,
    }
    struct fi_ep_attr {
        r#type: c_int,
        protocol: u32,
        protocol_version: u32,
        max_msg_size: usize,
    }
    struct fi_domain_attr {
        domain: Opaque,
        name: *mut c_char,
        threading: c_int,
        control_progress: c_int,
        data_progress: c_int,
        resource_mgmt: c_int,
        av_type: c_int,
        mr_mode: c_int,
        mr_key_size: usize,
    }
    struct fi_fabric_attr {
        fabric: Opaque,
        name: *mut c_char,
        prov_name: *mut c_char,
    }
    struct fi_av_attr {
        r#type: c_int,
        rx_ctx_bits: c_int,
        count: usize,
        ep_per_node: usize,
        name: Opaque,
        map_addr: Opaque,
        flags: u64,
    }
    struct fi_cq_attr {
        size: usize,
        flags: u64,
        format: c_int,
        wait_obj: c_int,
        signaling_vector: c_int,
        wait_cond: c_int,
        wait_set: Opaque,
    }
    struct fi_cq_msg_entry {
        op_context: Opaque,
        flags: u64,
        len: usize,
    }
    struct fi_cq_err_entry {
        op_context: Opaque,
        flags: u64,
        len: usize,
        buf: Opaque,
        data: u64,
        tag: u64,
        olen: usize,
        err: c_int,
        prov_errno: c_int,
        err_data: Opaque,
        err_data_size: usize,
    }

    struct fid {
        fclass: usize,
        context: Opaque,
        ops: *const fi_ops,
    }
    struct fi_ops {
        size: usize,
        close: unsafe extern "C" fn(*mut fid) -> c_int,
        bind: unsafe extern "C" fn(*mut fid, *mut fid, u64) -> c_int,
        control: unsafe extern "C" fn(*mut fid, c_int, Opaque) -> c_int,
    }
    struct fid_fabric {
        fid: fid,
        ops: *const fi_ops_fabric,
    }
    struct fi_ops_fabric {
        size: usize,
        domain: Open<fid_fabric, fi_info, fid_domain>,
        passive_ep: Opaque,
        eq_open: Opaque,
        wait_open: Opaque,
        trywait: unsafe extern "C" fn(*mut fid_fabric, *mut *mut fid, c_int) -> c_int,
    }
    struct fid_domain {
        fid: fid,
        ops: *const fi_ops_domain,
        mr: *const fi_ops_mr,
    }
    struct fi_ops_domain {
        size: usize,
        av_open: Open<fid_domain, fi_av_attr, fid_av>,
        cq_open: Open<fid_domain, fi_cq_attr, fid_cq>,
        endpoint: Open<fid_domain, fi_info, fid_ep>,
    }
    struct fi_ops_mr {
        size: usize,
        reg: Register,
    }
    struct fid_mr {
        fid: fid,
        mem_desc: Opaque,
        key: u64,
    }
    struct fid_av {
        fid: fid,
        ops: *const fi_ops_av,
    }
    struct fi_ops_av {
        size: usize,
        insert: unsafe extern "C" fn(*mut fid_av, *const u8, usize, *mut u64, u64, Opaque) -> c_int,
        insertsvc: Opaque,
        insertsym: Opaque,
        remove: unsafe extern "C" fn(*mut fid_av, *mut u64, usize, u64) -> c_int,
    }
    struct fid_cq {
        fid: fid,
        ops: *const fi_ops_cq,
    }
    struct fi_ops_cq {
        size: usize,
        read: unsafe extern "C" fn(*mut fid_cq, *mut fi_cq_msg_entry, usize) -> isize,
        readfrom: Opaque,
        readerr: unsafe extern "C" fn(*mut fid_cq, *mut fi_cq_err_entry, u64) -> isize,
    }
    struct fid_ep {
        fid: fid,
        ops: *const fi_ops_ep,
        cm: *const fi_ops_cm,
        msg: *const fi_ops_msg,
        rma: *const fi_ops_rma,
        tagged: *const fi_ops_tagged,
    }
    struct fi_ops_ep {
        size: usize,
        cancel: unsafe extern "C" fn(*mut fid, Opaque) -> isize,
    }
    struct fi_ops_cm {
        size: usize,
        setname: Opaque,
        getname: unsafe extern "C" fn(*mut fid, *mut u8, *mut usize) -> c_int,
    }
    struct fi_ops_msg {
        size: usize,
        recv: Post,
        recvv: Opaque,
        recvmsg: Opaque,
        send: Post,
        sendv: Opaque,
        sendmsg: Opaque,
        inject: Inject,
    }
    struct fi_ops_tagged {
        size: usize,
        recv: Opaque,
        recvv: ReceiveTagged,
        recvmsg: Opaque,
        send: Opaque,
        sendv: SendTagged,
    }
    struct fi_ops_rma {
        size: usize,
        read: Read,
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    #[test]
    fn offsets_and_constants_match_the_headers() {
        let headers = ["fi_cm", "fi_endpoint", "fi_rma", "fi_tagged"];
        let mut source = (headers.map(|name| format!("#include <rdma/{name}.h>\n"))).concat();
        for (expression, value) in super::claims() {
            source += &format!("_Static_assert({expression} == {value}ULL, \"{expression}\");\n");
        }
        let mut compiler = Command::new("cc");
        compiler.args(["-fsyntax-only", "-w", "-xc", "-"]);
        let mut child = compiler.stdin(Stdio::piped()).spawn().unwrap();
        let input = child.stdin.as_mut().unwrap();
        input.write_all(source.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success());
    }
}
