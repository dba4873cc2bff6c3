# One image for the scheduler, the workers, the driver and the explorer. From the repository's root:
#   docker build --file deploy/Dockerfile --tag ensdist .
FROM python:3.11-slim-bookworm

ENV PATH=/opt/ensdist/bin:$PATH PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1

# The libraries' own tests, half of their code, are left uncompiled.
COPY deploy/requirements.txt /src/
RUN python -m venv /opt/ensdist \
 && /opt/ensdist/bin/pip install --no-compile --requirement /src/requirements.txt \
 && python -m compileall -qq -j 0 -x /tests/ /opt/ensdist

COPY pyproject.toml README.md LICENSE /src/
COPY ensdist /src/ensdist
RUN pip install --constraint /src/requirements.txt "/src[s3]"

# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --create-home --uid 1000 ensdist \
 && install --directory --owner ensdist --group ensdist /results /cache
USER ensdist
WORKDIR /home/ensdist
ENV ENSDIST_CACHE=/cache NUMBA_CACHE_DIR=/home/ensdist/kernels

# The kernels are compiled for the CPU that builds the image, to use all of its vector instructions.
# Their folder stays writable: on another kind of CPU, a container compiles them once more.
RUN python -c "import ensdist.trees; ensdist.trees.compile_kernels()"

CMD ["ensdist", "--help"]
