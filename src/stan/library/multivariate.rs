//! The multivariate normal and Student's t distributions.

use rand::Rng;

use super::Result;
use super::argument::{Each, Mat, Vector, common_rows, constant, same_size, square};
use super::domain::{Domain, cholesky_factor, covariance_factor, symmetric, valid};
use super::elementwise::array;
use super::random;
use super::table::Table;
use crate::ir::Real;
use crate::model::Matrix;
use crate::model::distribution::{self as density, Covariance};
use crate::model::linalg::multiply_vector;
use crate::stan::value::Value;

type Vectors = Each<Vector>;

/// Checks a matrix argument and gives the Cholesky factor that it stands for.
pub type Factorise = fn(&str, &Matrix) -> Result<Matrix>;

/// The suffix of a distribution that takes a covariance matrix, and of one that takes its factor.
pub const FORMS: [(&str, Factorise); 2] = [("", covariance_factor), ("_cholesky", cholesky_factor)];

/// The sum of `row` over the pairs of outcome and location, which have the given `size`.
fn over_rows(
    y: &Vectors,
    mu: &Vectors,
    size: usize,
    row: &dyn Fn(&[Real], &[Real]) -> Real,
) -> Result<Real> {
    let rows = common_rows([("the outcome", y.rows()), ("mu", mu.rows())])?;
    check_vectors("the outcome", Domain::Number, y, size)?;
    check_vectors("mu", Domain::Finite, mu, size)?;
    Ok(Real::sum((0..rows.unwrap_or(1)).map(|i| row(y.get(i), mu.get(i)))))
}

fn check_vectors(name: &str, domain: Domain, vectors: &Vectors, size: usize) -> Result<()> {
    vectors.items().iter().try_for_each(|x| {
        same_size((name, x.len()), ("a row of the matrix", size))?;
        domain.check_all(name, x)
    })
}

/// For each location, a normal draw whose spread is multiplied by a draw of `stretch`.
fn draw(
    rng: &mut dyn Rng,
    mu: &Vectors,
    lower: &Matrix,
    stretch: &dyn Fn(&mut dyn Rng) -> f64,
) -> Result<Value> {
    check_vectors("mu", Domain::Finite, mu, lower.rows())?;
    let mut one = |mu: &Vector| {
        let scale = stretch(rng);
        let noise: Vec<Real> = mu.iter().map(|_| (scale * random::normal(rng)).into()).collect();
        let offsets = multiply_vector(lower, &noise);
        Ok(Value::vector(mu.iter().zip(offsets).map(|(&mu, offset)| mu + offset).collect()))
    };
    match mu {
        Each::Shared(mu) => one(mu),
        Each::Row(all) => array(all.iter().map(one)),
    }
}

pub fn register(table: &mut Table) {
    for (form, factorise) in FORMS {
        let covariance =
            move |x: &Matrix| factorise("Sigma", x).map(|x| Covariance::from_cholesky(&x));
        table.add(&format!("multi_normal{form}_lpdf"), move |y: Vectors, mu: Vectors, x: Mat| {
            let sigma = covariance(&x)?;
            over_rows(&y, &mu, x.rows(), &|y, mu| density::multi_normal(y, mu, &sigma))
        });
        table.add(
            &format!("multi_normal{form}_rng"),
            move |rng: &mut dyn Rng, mu: Vectors, x: Mat| {
                draw(rng, &mu, &factorise("Sigma", &x)?, &|_| 1.0)
            },
        );
        table.add(
            &format!("multi_student_t{form}_lpdf"),
            move |y: Vectors, nu: Real, mu: Vectors, x: Mat| {
                Domain::Positive.check("nu", nu, &[])?;
                let sigma = covariance(&x)?;
                over_rows(&y, &mu, x.rows(), &|y, mu| density::multi_student_t(y, nu, mu, &sigma))
            },
        );
        table.add(
            &format!("multi_student_t{form}_rng"),
            move |rng: &mut dyn Rng, nu: Real, mu: Vectors, x: Mat| {
                Domain::Positive.check("nu", nu, &[])?;
                let (nu, lower) = (constant(nu)?, factorise("Sigma", &x)?);
                draw(rng, &mu, &lower, &|rng| (nu / random::chi_square(rng, nu)).sqrt())
            },
        );
        table.add(&format!("multi_gp{form}_lpdf"), move |y: Mat, x: Mat, w: Vector| {
            same_size(("a row of the outcome", y.cols()), ("a row of Sigma", x.cols()))?;
            same_size(("a column of the outcome", y.rows()), ("w", w.len()))?;
            Domain::Positive.check_all("w", &w)?;
            let kernel = covariance(&x)?;
            Ok(Real::sum((0..w.len()).map(|i| density::gaussian_process(y.row(i), &kernel, w[i]))))
        });
    }
    table.add("multi_normal_prec_lpdf", |y: Vectors, mu: Vectors, x: Mat| {
        symmetric("Omega", &x)?;
        let sigma = Covariance::from_precision(&x);
        valid("Omega", "positive definite", sigma.log_scale())?;
        over_rows(&y, &mu, square("Omega", &x)?, &|y, mu| density::multi_normal(y, mu, &sigma))
    });
}
