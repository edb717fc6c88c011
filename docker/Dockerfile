FROM python:3.11.14-slim-bookworm AS base

FROM base AS build
# On Linux, PyPI's PyTorch brings gigabytes of CUDA libraries, which only GPU workers need.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN python -m venv /opt/coverslip \
    && /opt/coverslip/bin/pip install --no-cache-dir --index-url "$TORCH_INDEX" \
        torch==2.14.1 torchvision==0.29.1
COPY . /source
RUN /opt/coverslip/bin/pip install --no-cache-dir /source

FROM base AS coverslip
RUN useradd --uid 10001 --user-group --create-home coverslip \
    && install -d -m 700 -o coverslip -g coverslip /data /backups
COPY --from=build /opt/coverslip /opt/coverslip
ENV PATH=/opt/coverslip/bin:$PATH COVERSLIP_DATA=/data PYTHONUNBUFFERED=1
USER 10001:10001
EXPOSE 8000
CMD ["coverslip", "serve", "--host", "0.0.0.0"]

# Caddy's own image runs as root, and its program asks for a capability that high ports do not need.
FROM caddy:2.10.2-alpine AS proxy
RUN setcap -r /usr/bin/caddy && chown -R 10001:10001 /config /data
USER 10001:10001
