//! Between one unconstrained point and the variables that users see.

use super::Variables;
use crate::data::Data;
use crate::error::Result;
use crate::math::row::Row;
use crate::model::Model;

impl Model {
    /// The draw at an unconstrained point, in the order of [`Model::variable_names`]. Generated
    /// quantities take their random numbers from `seed`.
    ///
    /// # Panics
    ///
    /// If `point` does not have [`Model::dim`] coordinates.
    pub fn constrain(&self, point: &[f64], seed: u64) -> Result<Vec<f64>> {
        assert_eq!(point.len(), self.dim(), "the point has the wrong number of coordinates");
        let rows: Vec<Row<f64>> = point.iter().map(|&x| Row::splat(x)).collect();
        Variables::new(self, 1, seed).of(rows, 0, 1)
    }

    /// About how many operations of the tile interpreter the variables of one draw cost.
    pub(crate) fn draw_work(&self) -> usize {
        Variables::new(self, 1, 0).work()
    }

    /// The unconstrained point at which the parameters have these `values`. The coordinates of a
    /// parameter that is left out are `None`.
    pub fn unconstrain(&self, values: &Data) -> Result<Vec<Option<f64>>> {
        self.frontend.unconstrain(values)
    }
}
