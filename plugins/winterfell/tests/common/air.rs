//! A computation of any size. Each main column takes its square times its neighbour, plus a constant,
//! and each auxiliary column is a running product over a main one.

use winterfell::{
    Air, AirContext, Assertion, AuxRandElements, EvaluationFrame, ProofOptions, Trace, TraceInfo,
    TransitionConstraintDegree,
    math::{ExtensionOf, FieldElement, fields::f64::BaseElement},
    matrix::ColMatrix,
};

/// Its degree of 3 gives the composition polynomial two columns, and still allows a blow-up of 2.
fn next_value<E: FieldElement>(row: &[E], column: usize) -> E {
    row[column].square() * row[(column + 1) % row.len()] + E::from(column as u32 + 1)
}

#[derive(Clone)]
pub struct MixTrace {
    info: TraceInfo,
    main: ColMatrix<BaseElement>,
}

impl MixTrace {
    pub fn new(rows: usize, columns: usize, aux_columns: usize) -> Self {
        let mut main = vec![Vec::new(); columns];
        let mut row = Vec::from_iter((2..).map(BaseElement::new).take(columns));
        for _ in 0..rows {
            main.iter_mut().zip(&row).for_each(|(column, &value)| column.push(value));
            row = (0..columns).map(|column| next_value(&row, column)).collect();
        }
        let info = TraceInfo::new_multi_segment(columns, aux_columns, aux_columns, rows, vec![]);
        Self { info, main: ColMatrix::new(main) }
    }

    /// The public input, which is where the first column ends.
    pub fn result(&self) -> BaseElement {
        self.main.get(0, self.length() - 1)
    }

    pub fn aux_segment<E: FieldElement<BaseField = BaseElement>>(
        &self,
        challenges: &[E],
    ) -> ColMatrix<E> {
        let columns = challenges.iter().enumerate().map(|(place, &challenge)| {
            let factors = self.main.get_column(place % self.main.num_cols()).iter();
            Vec::from_iter(factors.scan(E::ONE, |product, &factor| {
                Some(std::mem::replace(product, *product * (challenge + factor.into())))
            }))
        });
        ColMatrix::new(columns.collect())
    }
}

impl Trace for MixTrace {
    type BaseField = BaseElement;

    fn info(&self) -> &TraceInfo {
        &self.info
    }

    fn main_segment(&self) -> &ColMatrix<BaseElement> {
        &self.main
    }

    fn read_main_frame(&self, row: usize, frame: &mut EvaluationFrame<BaseElement>) {
        self.main.read_row_into(row, frame.current_mut());
        self.main.read_row_into((row + 1) % self.length(), frame.next_mut());
    }
}

pub struct MixAir {
    context: AirContext<BaseElement>,
    result: BaseElement,
}

impl Air for MixAir {
    type BaseField = BaseElement;
    type PublicInputs = BaseElement;

    fn new(info: TraceInfo, result: BaseElement, options: ProofOptions) -> Self {
        let aux_columns = info.aux_segment_width();
        let main = vec![TransitionConstraintDegree::new(3); info.main_trace_width()];
        let aux = vec![TransitionConstraintDegree::new(2); aux_columns];
        let context = AirContext::new_multi_segment(info, main, aux, 2, aux_columns, options);
        Self { context, result }
    }

    fn context(&self) -> &AirContext<BaseElement> {
        &self.context
    }

    fn evaluate_transition<E: FieldElement<BaseField = BaseElement>>(
        &self,
        frame: &EvaluationFrame<E>,
        _periodic: &[E],
        gaps: &mut [E],
    ) {
        for (column, gap) in gaps.iter_mut().enumerate() {
            *gap = frame.next()[column] - next_value(frame.current(), column);
        }
    }

    fn get_assertions(&self) -> Vec<Assertion<BaseElement>> {
        let last = self.trace_length() - 1;
        vec![Assertion::single(0, 0, BaseElement::new(2)), Assertion::single(0, last, self.result)]
    }

    fn evaluate_aux_transition<F, E>(
        &self,
        main: &EvaluationFrame<F>,
        aux: &EvaluationFrame<E>,
        _periodic: &[F],
        challenges: &AuxRandElements<E>,
        gaps: &mut [E],
    ) where
        F: FieldElement<BaseField = BaseElement>,
        E: FieldElement<BaseField = BaseElement> + ExtensionOf<F>,
    {
        let row = main.current();
        for (column, gap) in gaps.iter_mut().enumerate() {
            let factor = challenges.rand_elements()[column] + row[column % row.len()].into();
            *gap = aux.next()[column] - aux.current()[column] * factor;
        }
    }

    fn get_aux_assertions<E: FieldElement<BaseField = BaseElement>>(
        &self,
        _challenges: &AuxRandElements<E>,
    ) -> Vec<Assertion<E>> {
        let columns = 0..self.trace_info().aux_segment_width();
        columns.map(|column| Assertion::single(column, 0, E::ONE)).collect()
    }
}
