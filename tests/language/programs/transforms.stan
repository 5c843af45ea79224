// The maps of the constrained types as functions, each forwards with and without its Jacobian, and back.
functions {
  real weigh(matrix x) {
    return linspaced_row_vector(rows(x), 0.3, 1) * sin(x) * linspaced_vector(cols(x), -1, 0.4);
  }
  vector shares_jacobian(vector free) {
    return simplex_jacobian(free);
  }
}
parameters {
  real s;
  vector[3] u;
  vector[3] v;
  matrix[2, 3] m;
}
transformed parameters {
  real above = lower_bound_jacobian(s, -2);
  array[2] vector[3] below = upper_bound_jacobian({u, v}, {v, 2 * u});
  matrix[2, 3] between = lower_upper_bound_jacobian(m, m - 1, above + 4);
  row_vector[3] scaled = offset_multiplier_jacobian(u', s, exp(v'));
  vector[3] rising = ordered_jacobian(u);
  array[2] vector[3] positive = positive_ordered_jacobian({u, v});
  vector[4] shares = shares_jacobian(v);
  vector[4] contrasts = sum_to_zero_jacobian(u);
  matrix[3, 4] table = sum_to_zero_jacobian(m);
  vector[3] direction = unit_vector_jacobian(v);
  matrix[3, 3] by_column = stochastic_column_jacobian(m);
  matrix[2, 4] by_row = stochastic_row_jacobian(m);
  matrix[3, 3] corr_factor = cholesky_factor_corr_jacobian(u, 3);
  matrix[3, 2] cov_factor = cholesky_factor_cov_jacobian(to_vector(m)[2 : ], 3, 2);
  matrix[3, 3] corr = corr_matrix_jacobian(v, 3);
  array[1] matrix[2, 2] cov = cov_matrix_jacobian({u}, 2);
}
model {
  target += weigh(between) + weigh(table) + weigh(by_column) + weigh(by_row) + weigh(corr);
  target += weigh(corr_factor) + weigh(cov_factor) + weigh(cov[1]);
  target += weigh([scaled, rising', direction', below[2]', positive[1]']);
  target += weigh([shares', contrasts']);
  target += lower_bound_constrain(s, u[1]) + weigh(cov_matrix_constrain(v, 2));
  target += weigh(2 / m) + sum(s / (2 + u));
}
generated quantities {
  real again_above = lower_bound_constrain(s, negative_infinity());
  array[2] real again_below = upper_bound_constrain({s, 2}, 1);
  vector[3] again_between = lower_upper_bound_constrain(u, -1, exp(v));
  real again_scaled = offset_multiplier_constrain(s, 1, 2);
  vector[3] again_rising = ordered_constrain(v);
  vector[3] again_positive = positive_ordered_constrain(v);
  vector[4] again_shares = simplex_constrain(u);
  vector[4] again_contrasts = sum_to_zero_constrain(v);
  vector[3] again_direction = unit_vector_constrain(u);
  matrix[4, 2] again_by_column = stochastic_column_constrain(m');
  matrix[3, 3] again_by_row = stochastic_row_constrain(m');
  matrix[3, 3] again_corr_factor = cholesky_factor_corr_constrain(v, 3);
  matrix[2, 2] again_cov_factor = cholesky_factor_cov_constrain(v, 2, 2);
  matrix[4, 4] again_corr = corr_matrix_constrain(to_vector(m), 4);

  real free_above = lower_bound_unconstrain(above, -3);
  array[2] vector[3] free_below = upper_bound_unconstrain(below, 5);
  matrix[2, 3] free_between = lower_upper_bound_unconstrain(between, -3, 9);
  row_vector[3] free_scaled = offset_multiplier_unconstrain(scaled, u', 3);
  vector[3] free_rising = ordered_unconstrain(rising);
  array[2] vector[3] free_positive = positive_ordered_unconstrain(positive);
  vector[3] free_shares = simplex_unconstrain(shares);
  vector[3] free_contrasts = sum_to_zero_unconstrain(contrasts);
  matrix[2, 3] free_table = sum_to_zero_unconstrain(table);
  vector[3] free_direction = unit_vector_unconstrain(direction);
  matrix[2, 3] free_by_column = stochastic_column_unconstrain(by_column);
  matrix[2, 3] free_by_row = stochastic_row_unconstrain(by_row);
  vector[3] free_corr_factor = cholesky_factor_corr_unconstrain(corr_factor);
  vector[5] free_cov_factor = cholesky_factor_cov_unconstrain(cov_factor);
  vector[3] free_corr = corr_matrix_unconstrain(corr);
  array[1] vector[3] free_cov = cov_matrix_unconstrain(cov);
}
