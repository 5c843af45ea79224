// Every constraint, alone and in arrays, with bounds that are containers or parameters.
transformed data {
  vector[2] floors = [-1, negative_infinity()]';
  array[2] vector[2] ceilings = {[1, 2]', [3, positive_infinity()]'};
  matrix[2, 3] grid = [[1, 2, 3], [4, 5, 6]];
}
parameters {
  real<lower=-1> above;
  real<upper=above> below;
  real<lower=below, upper=above> between;
  real<upper=2, lower=1> swapped;
  real<offset=between, multiplier=swapped> affine;
  vector<multiplier=[2, 3]', offset=affine>[2] scaled;
  vector<lower=floors>[2] own_floors;
  array[2] vector<lower=-2, upper=ceilings>[2] own_ceilings;
  matrix<lower=grid>[2, 3] by_columns;
  array[2, 3] real<lower=0> by_rows;
  row_vector<upper=0>[2] negative;
  ordered[3] increasing;
  array[2] positive_ordered[2] positive;
  array[2] simplex[3] shares;
  simplex[1] whole;
  unit_vector[3] direction;
  sum_to_zero_vector[4] contrasts;
  sum_to_zero_matrix[3, 4] interactions;
  row_stochastic_matrix[2, 3] by_row;
  column_stochastic_matrix[3, 2] by_column;
  array[2] cholesky_factor_corr[3] correlation_factor;
  cholesky_factor_cov[3, 2] tall_factor;
  cholesky_factor_cov[2] square_factor;
  corr_matrix[4] correlation;
  cov_matrix[3] covariance;
  vector[0] absent;
}
model {
  target += -square(affine) + scaled[2] + own_floors[1] * own_ceilings[2, 1];
  target += by_columns[1, 2] * by_rows[1, 2] + negative[1] * increasing[3] + positive[2, 1];
  target += shares[2, 1] * direction[2] + contrasts[2] * interactions[2, 3];
  target += by_row[1, 2] * by_column[2, 1] + correlation_factor[2, 3, 2] * tall_factor[3, 1];
  target += square_factor[2, 1] * correlation[2, 4] + covariance[3, 2];
}
