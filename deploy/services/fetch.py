"""Download Kafka and OpenClaw ahead of the tests, which would otherwise wait for them."""

from concurrent.futures import ThreadPoolExecutor

from deploy.services import kafka, openclaw


def main() -> None:
    wanted = ((kafka.missing, kafka.java_command), (openclaw.missing, openclaw.command))
    with ThreadPoolExecutor() as threads:
        for job in [threads.submit(fetch) for missing, fetch in wanted if not missing()]:
            job.result()


if __name__ == "__main__":
    main()
