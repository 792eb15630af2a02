//! Proves that a neural network's layer with secret 8-bit weights gave these outputs, and verifies
//! the serialised proof.

use fieldbench::{
    Engine,
    curve::Fr,
    zkmatmul::{self, Blinding, Commitment, Factor, Proof, Shape},
};

fn main() -> fieldbench::Result<()> {
    let (engine, shape) = (Engine::best()?, Shape::new(1, 20, 784, 10)?);
    let made_up =
        |count, step: usize| Vec::from_iter((0..count).map(|i| Fr::from((i * step) as i8)));
    let (images, weights) = (made_up(shape.sizes()[0], 37), made_up(shape.sizes()[1], 101));
    let (commitment, opening) = zkmatmul::commit(&engine, shape, Factor::B, &weights)?;
    let published = commitment.to_bytes();

    // The images are public, and the opening serves any number of proofs.
    let scores = zkmatmul::product(shape, &images, &weights)?;
    let blinding = [Blinding::None, Blinding::Kept(&opening)];
    let sent =
        zkmatmul::prove(&engine, shape, &images, &weights, &scores, blinding)?.proof.to_bytes();

    // The verifier has its own images, and the published commitment.
    let to_images = zkmatmul::commit_non_hiding(&Engine::open("cpu")?, shape, Factor::A, &images)?;
    let to_weights = Commitment::from_bytes(shape, Factor::B, &published)?;
    zkmatmul::verify(shape, &to_images, &to_weights, &scores, &Proof::from_bytes(shape, &sent)?)?;
    println!("{} scores are right, by a proof of {} bytes", scores.len(), sent.len());
    Ok(())
}
