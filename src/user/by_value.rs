//! Lays out an argument that is passed by value, as a C compiler does.

use super::{Argument, argument::bits_of_each, formula::Variables, values::Values};
use crate::device::{Parameter, Passing};

/// Every OpenCL device accepts at least this many bytes of arguments.
const MAX_BYTES: usize = 1024;

impl Argument {
    /// A scalar, a vector or a structure. A list of scalars is a structure that holds an array.
    pub(super) fn by_value(
        &self,
        variables: &Variables,
        is_cuda: bool,
    ) -> Result<(Parameter, Vec<u8>), String> {
        let (bytes, _) = self.laid_out(variables, is_cuda)?;
        if bytes.len() > MAX_BYTES {
            return Err(format!("a value may have {MAX_BYTES} bytes; pass more in a buffer"));
        }
        let data_type = self.fields.is_empty().then(|| self.type_in(variables)).transpose()?;
        let (passing, element) = match data_type.filter(|own| own.bytes(is_cuda) == bytes.len()) {
            Some(scalar) if scalar.lanes == 1 => (Passing::Value, Some(scalar.element)),
            vector => (Passing::Composite(bytes.len()), vector.map(|vector| vector.element)),
        };
        Ok((Parameter { passing, element }, bytes))
    }

    /// Its bytes, and their alignment. Padding is zero.
    fn laid_out(&self, variables: &Variables, is_cuda: bool) -> Result<(Vec<u8>, usize), String> {
        let (mut bytes, mut alignment) = (Vec::new(), 1);
        for member in &self.fields {
            let (own, own_alignment) = member.laid_out(variables, is_cuda)?;
            bytes.resize(bytes.len().next_multiple_of(own_alignment), 0);
            bytes.extend(own);
            alignment = alignment.max(own_alignment);
        }
        if let Some(value) = &self.value {
            let data_type = self.type_in(variables)?;
            let mut lanes = bits_of_each(value.all(), data_type.element, variables)?;
            if let Values::One(_) = value {
                lanes = lanes.repeat(data_type.lanes);
            }
            if !lanes.len().is_multiple_of(data_type.lanes) {
                let (wanted, given) = (data_type.lanes, lanes.len());
                return Err(format!(
                    "{data_type} takes {wanted} values, and `value` lists {given}"
                ));
            }
            for vector in lanes.chunks(data_type.lanes) {
                let end = bytes.len() + data_type.bytes(is_cuda);
                for bits in vector {
                    bytes.extend(&bits.to_le_bytes()[..data_type.element.bytes()]);
                }
                bytes.resize(end, 0);
            }
            alignment = data_type.alignment(is_cuda);
        }
        bytes.resize(bytes.len().next_multiple_of(alignment), 0);
        Ok((bytes, alignment))
    }
}
