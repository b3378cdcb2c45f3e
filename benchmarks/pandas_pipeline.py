"""What an analyst would write without fitline. Usage: python pandas_pipeline.py CSV MODEL"""

import pickle
import sys
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import ElasticNetCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

X = pd.read_csv(sys.argv[1], engine="pyarrow")
y = X.pop("y")
numbers = X.select_dtypes("number").columns
prepare = make_column_transformer(
    (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
    (OneHotEncoder(handle_unknown="ignore", sparse_output=False), X.columns.drop(numbers)),
)
model = make_pipeline(prepare, ElasticNetCV(precompute=True)).fit(X, y)
Path(sys.argv[2]).write_bytes(pickle.dumps(model))
