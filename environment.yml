# micromamba create -f environment.yml, in the checkout
name: labelvet
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - annotated-types>=0.6
  - charset-normalizer>=3.3
  - cyclopts>=4.25
  - dask-core>=2025.1
  - distributed>=2025.1
  - fastexcel>=0.12
  - fsspec>=2024.10
  - jinja2>=3.1
  - lazy-loader>=0.4
  - llvmlite>=0.44
  - locket>=1.0
  - matplotlib-base>=3.9
  - numba>=0.61
  - numcodecs>=0.14
  - numpy>=2.0
  - pandas>=2.2
  - pillow>=10.1
  - pyarrow>=18
  - pydantic>=2.8
  - scikit-learn>=1.6
  - scipy>=1.13
  - starlette>=0.49.1
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - uvicorn>=0.30
  - zarr>=3.1
  - pip
  - pip:
      - prefixspan>=0.5.2
      - pyxdf>=1.17
      - .
