# The worker, the server and the command line. Build it from the checkout's root:
#   docker build --file deploy/Dockerfile --tag mnemolog .

FROM python:3.12-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/mnemolog
RUN /opt/mnemolog/bin/python -m pip install --no-cache-dir --constraint constraints.txt '.[cluster,semantic,server]'

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home mnemolog && install --directory --owner mnemolog /home/mnemolog/.cache
COPY --from=build /opt/mnemolog /opt/mnemolog
ENV PATH=/opt/mnemolog/bin:$PATH
ENV PYTHONUNBUFFERED=1
ENV HF_HUB_DISABLE_TELEMETRY=1
# A number, so that an orchestrator can tell that it is not root.
USER 10001
WORKDIR /home/mnemolog
EXPOSE 8750
ENTRYPOINT ["mnemolog"]
CMD ["--help"]
