// Every form of index, on both sides of an assignment.
transformed data {
  array[3] int picks = {3, 1, 3};
  array[2] int pair = {2, 1};
}
parameters {
  matrix[3, 4] m;
  array[3, 2] vector[3] a;
  array[2] matrix[2, 3] ms;
  row_vector[4] r;
}
transformed parameters {
  row_vector[4] one_row = m[2];
  vector[3] one_column = m[ : , 3];
  matrix[3, 2] gathered = m[picks, pair];
  matrix[2, 4] lower_rows = m[2 : ];
  row_vector[2] row_part = m[3, : 2];
  vector[3] column_part = m[picks, 4];
  row_vector[4] chained = m[2 : 3][2];
  matrix[2, 4] twice_picked = m[picks][pair];
  array[3] real across = a[ : , 2, 3];
  array[2, 2] vector[2] corner = a[2 : 3, pair, 2 : ];
  array[2] vector[2] columns = ms[ : , : , 2];
  array[2] row_vector[3] rows_of = ms[pair, 1];
  real nested = a[picks[2]][pair[1]][3] + ms[2][1][3] + (m')[4, 1] + r[picks][2];
  row_vector[0] nothing = r[3 : 2];

  matrix[3, 4] written = m;
  written[1] = r;
  written[ : , 2] = a[1, 2];
  written[2 : 3, 3 : 4] = ms[1, : , 2 : 3];
  written[pair, 1] = ms[2, : , 1];
  written[3, pair] = r[3 : ];
  written[2][2] += 1;

  array[3, 2] vector[3] deep = a;
  deep[pair, 1, 2] = {r[1], r[2]};
  deep[3] = a[1];
  deep[2 : 3, 2, 1 : 2] = columns;

  row_vector[4] aliased = r;
  aliased[2 : 4] = aliased[1 : 3];
  aliased[picks] = aliased[{4, 2, 1}];
}
model {
  real weight = 1;
  for (x in written) {
    target += weight * x;
    weight *= 0.9;
  }
  for (block in deep) {
    for (v in block) {
      for (x in v) {
        target += -weight * square(x);
        weight *= 1.1;
      }
    }
  }
  target += -dot_self(aliased) + nested * sum(gathered) + sum(nothing);
}
