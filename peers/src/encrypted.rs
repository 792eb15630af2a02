//! Keys and ciphertexts of the `tfhe` crate, for our kernels.

use fieldbench::tfhe::{BLOCK_WORDS, Ciphertext, Params, ServerKey, Type};
use tfhe::{
    core_crypto::prelude::{LweCiphertext, LweKeyswitchKeyOwned},
    integer::{self, IntegerCiphertext, RadixCiphertext},
    shortint::{
        self, PBSParameters,
        atomic_pattern::compressed::CompressedAtomicPatternServerKey,
        ciphertext::{Degree, NoiseLevel},
        parameters::{
            PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
            PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        },
        server_key::ShortintCompressedBootstrappingKey,
    },
};

pub struct Keys {
    pub params: Params,
    pub client: integer::ClientKey,
    pub compressed: shortint::CompressedServerKey,
    pub switching: LweKeyswitchKeyOwned<u64>,
    pub ours: ServerKey,
}

impl Keys {
    pub fn generate(params: Params) -> Self {
        let client = integer::ClientKey::new::<PBSParameters>(match params {
            Params::Classic => PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128.into(),
            Params::MultiBit => {
                PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128.into()
            }
        });
        let compressed =
            integer::CompressedServerKey::new_radix_compressed_server_key(&client).into_raw_parts();
        let CompressedAtomicPatternServerKey::Standard(standard) =
            &compressed.compressed_ap_server_key
        else {
            panic!("both parameter sets have the standard pattern")
        };
        let switching = standard.key_switching_key().clone().decompress_into_lwe_keyswitch_key();
        let bootstrapping = match standard.bootstrapping_key().clone() {
            ShortintCompressedBootstrappingKey::Classic { bsk, .. } => {
                bsk.decompress_into_lwe_bootstrap_key().into_container()
            }
            ShortintCompressedBootstrappingKey::MultiBit { seeded_bsk, .. } => {
                seeded_bsk.decompress_into_lwe_multi_bit_bootstrap_key().into_container()
            }
        };
        let ours = ServerKey::from_raw(params, switching.as_ref(), &bootstrapping).unwrap();
        Self { params, client, compressed, switching, ours }
    }

    pub fn import(&self, of: Type, blocks: &[shortint::Ciphertext]) -> Ciphertext {
        Ciphertext::from_words(
            self.params,
            of,
            blocks.iter().flat_map(|block| block.ct.as_ref()).copied().collect(),
        )
        .unwrap()
    }

    pub fn encrypt(&self, value: u8) -> Ciphertext {
        self.import(
            Type { bits: 8, is_signed: false },
            self.client.encrypt_radix(value, 4).blocks(),
        )
    }

    pub fn decrypt(&self, ciphertext: &Ciphertext) -> u8 {
        let model = self.client.encrypt_one_block(0);
        let blocks = ciphertext.words().chunks(BLOCK_WORDS).map(|words| {
            let lwe = LweCiphertext::from_container(words.to_vec(), model.ct.ciphertext_modulus());
            shortint::Ciphertext::new(
                lwe,
                Degree::new(3),
                NoiseLevel::NOMINAL,
                model.message_modulus,
                model.carry_modulus,
                model.atomic_pattern,
            )
        });
        self.client.decrypt_radix(&RadixCiphertext::from(Vec::from_iter(blocks)))
    }
}
