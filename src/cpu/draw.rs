//! Between one unconstrained point and the variables that users see.

use super::Variables;
use crate::data::Data;
use crate::error::Result;

use crate::model::Model;

impl Model {
    /// The draw at an unconstrained point, in the order of [`Model::variable_names`]. Generated
    /// quantities take their random numbers from `seed`.
    pub fn constrain(&self, point: &[f64], seed: u64) -> Result<Vec<f64>> {
        self.check_point(point)?;
        Variables::new(self, 1, seed).at(point)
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
