# `./run package` builds this checkout, and `./run package URL` a git repository. Versions follow third_party/build.txt.
context:
  git_url: ${{ env.get("ARCHCAST_GIT_URL", default="") }}

package:
  name: archcast
  version: 0.1.0

source:
  - if: git_url == ""
    then:
      path: ..
    else:
      git: ${{ git_url }}

build:
  number: 0
  script:
    - cmake -S . -B packaged -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX" -DARCHCAST_TESTS=OFF
      -DARCHCAST_PYTHON=ON -DPython_EXECUTABLE="$PYTHON"
    - cmake --build packaged --parallel "$CPU_COUNT"
    - cmake --install packaged

requirements:
  build:
    - gxx_linux-64 14.*
    - sysroot_linux-64 2.28.*
    - cmake
    - ninja
    - patchelf >=0.18
  host:
    - libtorch 2.10.* cpu_mkl*
    - python 3.12.*
    - nanobind 2.12.*
    - libboost-headers 1.91.*
    - yaml-cpp 0.8.*
    - hdf5 1.14.*
    - highfive 3.2.*
    - eigen 5.0.*
    - libzip 1.12.*
    - zlib
    - libpng
    - libjpeg-turbo 3.*
    - libiconv
    - icu 78.*
    - onnx 1.21.*
    - libprotobuf
    - onnxruntime-cpp 1.24.* *cpu
    - nlohmann_json 3.12.*
    - cli11 2.7.*
    - fmt 12.1.*
    - spdlog 1.17.*
    - indicators 2.3.*
    - libxgboost 3.4.* cpu*
    - libsvm 337.*
    - libhwy 1.4.*
    - libcurl
    - openssl 3.*
  run:
    - libtorch 2.10.* cpu_mkl*
    - llvm-openmp
    - python 3.12.*
    - numpy
    - pandas
    - onnx 1.21.*
    - onnxruntime-cpp 1.24.* *cpu
    - libxgboost 3.4.* cpu*
    - libsvm 337.*

tests:
  - script:
      - archcast --version
      - archcast train configs/quickstart.yaml --out run
      - archcast search models --maximize accuracy --task "apple orange pear" -n 3 -o best.csv
      - python -c "import archcast; print(archcast.load('models').search(maximize='accuracy', task='apple orange pear'))"
  - package_contents:
      include: [archcast/archcast.hpp]
      files: [lib/cmake/archcast/archcastConfig.cmake]

about:
  summary: Predicts the accuracy and latency of neural architectures from few measurements
  license: MIT
  license_file: LICENSE
