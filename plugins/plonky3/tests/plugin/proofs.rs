use p3_field::PrimeCharacteristicRing;
use p3_keccak_air::KeccakAir;
use p3_uni_stark::{Proof, prove, verify};

use crate::{
    bytes, engine,
    koalabear::{Challenge, StockConfig, configs},
};

#[test]
fn a_keccak_proof_equals_plonky3s_and_its_verifier_accepts_it() {
    let (air, engine) = (KeccakAir {}, engine());
    let ((stock, ours), trace) = (configs(&engine, 0), air.generate_random_trace_rows(5, 0));
    let proof = bytes(&prove(&ours, &air, trace.clone(), &[]).unwrap());
    assert!(proof == bytes(&prove(&stock, &air, trace.clone(), &[]).unwrap()));

    let (stock, ours) = configs(&engine, 8);
    let proof = prove(&ours, &air, trace, &[]).unwrap();
    verify(&ours, &air, &proof, &[]).unwrap();
    let mut proof: Proof<StockConfig> = postcard::from_bytes(&bytes(&proof)).unwrap();
    verify(&stock, &air, &proof, &[]).unwrap();
    proof.opened_values.trace_local[7] += Challenge::ONE;
    assert!(verify(&stock, &air, &proof, &[]).is_err());
}
