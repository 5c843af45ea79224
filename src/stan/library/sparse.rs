//! Matrices in compressed sparse row form: values `w`, their columns `v`, and row starts `u`.

use super::Result;
use super::argument::{Mat, Output, Vector, constants, ensure, fits, position, same_size, size};
use super::table::Table;
use crate::ir::Real;
use crate::model::Matrix;
use crate::stan::value::Value;

/// For each row, the column and value of each entry.
fn entries(m: i32, n: i32, w: &[Real], v: &[i32], u: &[i32]) -> Result<Vec<Vec<(usize, Real)>>> {
    let (rows, cols) = (size(m)?, size(n)?);
    same_size(("w", w.len()), ("v", v.len()))?;
    ensure(u.len() == rows + 1, || format!("u has size {}; it must have {}", u.len(), rows + 1))?;
    ensure(u[0] == 1 && u.is_sorted() && u[rows] as usize == w.len() + 1, || {
        format!("u must rise from 1 to {}, which is one more than the size of w", w.len() + 1)
    })?;
    let entry = |k: i32| {
        let k = k as usize - 1;
        position("an element of v", v[k], cols).map(|column| (column, w[k]))
    };
    u.windows(2).map(|ends| (ends[0]..ends[1]).map(entry).collect()).collect()
}

/// `w`, `v` and `u`.
fn extract(x: &Matrix) -> Result<Vec<Value>> {
    let (mut values, mut columns, mut starts) = (Vec::new(), Vec::new(), vec![1]);
    for i in 0..x.rows() {
        for (j, value) in constants(x.row(i))?.into_iter().enumerate().filter(|&(_, x)| x != 0.0) {
            values.push(value.into());
            columns.push(j + 1);
        }
        starts.push(values.len() + 1);
    }
    Ok(vec![Value::vector(values), columns.into_value()?, starts.into_value()?])
}

pub fn register(table: &mut Table) {
    table.add("csr_extract", |x: Mat| extract(&x).map(Value::tuple));
    for (index, name) in ["csr_extract_w", "csr_extract_v", "csr_extract_u"].iter().enumerate() {
        table.add(name, move |x: Mat| extract(&x).map(|mut all| all.swap_remove(index)));
    }
    table.add("csr_to_dense_matrix", |m: i32, n: i32, w: Vector, v: Vec<i32>, u: Vec<i32>| {
        let rows = entries(m, n, &w, &v, &u)?;
        fits(rows.len(), n as usize)?;
        let mut dense = Matrix::filled(rows.len(), n as usize, Real::ZERO);
        for (i, row) in rows.into_iter().enumerate() {
            row.into_iter().for_each(|(j, value)| dense[(i, j)] = value);
        }
        Ok(dense)
    });
    table.add(
        "csr_matrix_times_vector",
        |m: i32, n: i32, w: Vector, v: Vec<i32>, u: Vec<i32>, b: Vector| {
            same_size(("a row of the matrix", size(n)?), ("the vector", b.len()))?;
            let rows = entries(m, n, &w, &v, &u)?.into_iter();
            let products = rows.map(|row| Real::sum(row.into_iter().map(|(j, x)| x * b[j])));
            Ok(Value::vector(products.collect()))
        },
    );
}
