//! A server finds the higher of each pair of encrypted bids, and divides it by 7 to get a deposit,
//! without seeing any bid.

use fieldbench::{
    Engine,
    tfhe::{ClientKey, Op, Params},
};

fn main() -> fieldbench::Result<()> {
    let client = ClientKey::generate(Params::MultiBit);
    let [first, second] =
        [[700u16, 12], [699, 4321]].map(|bids| bids.map(|bid| client.encrypt(bid)));

    let (server, engine) = (client.server_key(), &Engine::best()?);
    let highest = server.apply(engine, Op::Max, &[&first, &second], None)?;
    let deposits = server.apply(engine, Op::Div, &[&highest], Some(7.into()))?;

    for (bid, deposit) in highest.iter().zip(&deposits) {
        println!(
            "{}, with a deposit of {}",
            client.decrypt::<u16>(bid)?,
            client.decrypt::<u16>(deposit)?
        );
    }
    Ok(())
}
