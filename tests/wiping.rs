//! No memory that the library frees still holds a secret.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use fieldbench::{
    Engine,
    fixnum::{BigUint, Fixnum, Op, Operand::*},
    tfhe::{ClientKey, Params},
};

/// Its first two digits are looked for. It serves as an exponent, and as one of a key's factors.
static SECRET: [u32; 8] = [0x8f5e_c2e7, 0x1234_5678, 0, 0, 0, 0, 0, 0];

static SECRETS_FREED: AtomicUsize = AtomicUsize::new(0);

struct Inspector;

// SAFETY: it only passes each call on. Memory starts as zeros, so all of it can be read.
unsafe impl GlobalAlloc for Inspector {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for this call.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the memory is still allocated.
        let bytes = unsafe { std::slice::from_raw_parts(memory, layout.size()) };
        let has_number =
            bytes.windows(8).any(|part| part == bytemuck::cast_slice::<_, u8>(&SECRET[..2]));
        // A client key is hundreds of words that are each 0 or 1.
        let words = || bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word));
        let is_key = words().all(|word| word < 2) && words().sum::<u64>() > 200;
        SECRETS_FREED.fetch_add(usize::from(has_number || is_key), Relaxed);
        // SAFETY: as for this call.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Inspector = Inspector;

#[test]
fn secrets_are_wiped_before_they_are_freed() {
    let [base, modulus] = [3u32, 1_000_003].map(BigUint::from);
    for device in ["cpu", "opencl"] {
        let engine = Engine::open(device).unwrap();
        let fixnum = Fixnum::new(&engine, 256).unwrap();
        fixnum.apply(Op::Modexp, &[Shared(&base), Packed(&SECRET), Shared(&modulus)]).unwrap();
        let key = [Shared(&base), SharedPacked(&SECRET), Shared(&modulus)];
        fixnum.apply(Op::PaillierDecrypt, &key).unwrap();

        // Recycled digits may be the results of secrets.
        engine.recycle(SECRET.to_vec());

        // An error must not leave a copy either.
        let zero = [Shared(&base), Packed(&SECRET), Shared(&BigUint::ZERO)];
        assert!(fixnum.apply(Op::Modexp, &zero).is_err());
    }
    drop(ClientKey::generate(Params::Classic));
    assert_eq!(SECRETS_FREED.load(Relaxed), 0);

    let engine = Engine::open("cpu").unwrap();
    let public = [Shared(&base), PublicPacked(&SECRET), Shared(&modulus)];
    Fixnum::new(&engine, 256).unwrap().apply(Op::Modexp, &public).unwrap();
    assert!(SECRETS_FREED.load(Relaxed) > 0, "a copy that is not wiped is found");
}

#[test]
fn errors_and_debug_output_tell_nothing_of_an_uploaded_secret() {
    use fieldbench::{
        DeviceBuffer,
        curve::{Fr, device::Scalars},
        field::Goldilocks,
    };

    let engine = &Engine::open("cpu").unwrap();
    let shown = |secret: u64| {
        let error = DeviceBuffer::<Goldilocks>::upload_secret(engine, &[1, !secret]).unwrap_err();
        let scalars = Scalars::upload_secret(engine, &[Fr::from(secret)]).unwrap();
        format!("{error} {error:?} {scalars:?}")
    };
    assert!(shown(1).starts_with("elements[1]: "));
    assert_eq!(shown(1), shown(1 << 20));
}
