//! Makes and verifies a batch of textbook RSA signatures. Real signatures also have padding, which
//! must be checked.

use fieldbench::{
    Engine,
    fixnum::{BigUint, Fixnum, Op, Operand::*},
};
use zeroize::Zeroizing;

fn main() -> fieldbench::Result<()> {
    // Mersenne primes keep the example short. Such a key is not secure.
    let [p, q] = [607, 1279].map(|bits| (BigUint::from(1u8) << bits) - 1u8);
    let (modulus, public) = (&p * &q, BigUint::from(65_537u32));
    let private = public.modinv(&((p - 1u8) * (q - 1u8))).expect("the exponent suits the key");

    // A real key would be read straight into digits, because a `BigUint` cannot be wiped.
    let mut digits = Zeroizing::new([0; 2048 / 32]);
    digits.iter_mut().zip(private.iter_u32_digits()).for_each(|(place, digit)| *place = digit);

    let engine = Engine::best()?;
    let fixnum = Fixnum::new(&engine, 2048)?;
    let messages: Vec<BigUint> = (1000..1256u32).map(BigUint::from).collect();
    let signed =
        fixnum.apply(Op::Modexp, &[Each(&messages), SharedPacked(&*digits), Shared(&modulus)])?;
    let mut signatures = Vec::from_iter(signed.firsts().flatten());
    signatures[17] += 1u8;

    let recovered = fixnum.modexp(Each(&signatures), Public(&public), Shared(&modulus))?;
    let forged: Vec<usize> = (0..messages.len()).filter(|&i| recovered[i] != messages[i]).collect();
    assert_eq!(forged, [17]);
    println!("of {} signatures, these are forged: {forged:?}", messages.len());
    Ok(())
}
