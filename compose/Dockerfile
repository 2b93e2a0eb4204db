# Built from the top of the repository: docker build --file compose/Dockerfile --tag allotter .
# The full image has the C compiler that the core needs.
FROM python:3.11 AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/allotter \
    && /opt/allotter/bin/pip install --no-cache-dir --constraint requirements-dev.txt '.[kubernetes]'

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home allotter \
    && install --directory --owner allotter /var/cache/allotter
COPY --from=build /opt/allotter /opt/allotter
# The compiled matcher is cached where this user may write.
ENV PATH=/opt/allotter/bin:$PATH NUMBA_CACHE_DIR=/var/cache/allotter PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/allotter
ENTRYPOINT ["allotter"]
CMD ["--help"]
