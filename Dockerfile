FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/mvcars && /opt/mvcars/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim
# For `mvcars serve`, which would otherwise fetch a Redis in every new container.
RUN apt-get update && apt-get install --yes --no-install-recommends redis-server && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home mvcars && install -d -o mvcars -g mvcars -m 700 /data
COPY --from=build /opt/mvcars /opt/mvcars
ENV PATH=/opt/mvcars/bin:$PATH MVCARS_DATA_DIR=/data MVCARS_HOST=0.0.0.0
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-I", "-c", "import os, urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:%s/healthz' % os.environ.get('MVCARS_PORT', 8000))"]
ENTRYPOINT ["mvcars"]
CMD ["serve"]
