"""Three brokers that create topics on demand, as Kafka does by default."""

import pytest
from aiokafka.admin import NewTopic
from redis import Redis

from allotter import AllotterError, BlockingClient
from allotter.commands import Tick
from allotter.kafka.requirements import dangers
from allotter.settings import Settings
from tests.allocator.driving import Pool, host
from tests.support.pools import private_settings
from tests.support.servers import bootstrap, kafka_cluster
from tests.support.waiting import wait_until

LAX = {"auto.create.topics.enable": "true", "min.insync.replicas": "1", "unclean.leader.election.enable": "true"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with kafka_cluster(tmp_path_factory.mktemp("cluster"), 3, LAX) as brokers:
        pool = Pool(Settings(kafka=bootstrap(brokers)))
        wait_until(lambda: len(pool.administer(lambda admin: admin.describe_cluster())["brokers"]) == 3)
        yield bootstrap(brokers)


@pytest.fixture
def settings(cluster, redis_url):
    with private_settings(cluster, redis_url) as settings:
        yield settings


def copies(pool, topic):
    described = pool.described(topic)
    return described.replicas, *map(described.configs.get, ("min.insync.replicas", "unclean.leader.election.enable"))


@pytest.mark.long
def test_a_pool_has_three_replicas_of_which_two_must_take_a_write(settings, cli):
    cli("pool", "create")

    pool = Pool(settings)
    for topic in (pool.topics.commands, pool.topics.decisions, pool.topics.snapshots):
        assert copies(pool, topic) == (3, "2", "false")


def test_existing_topics_are_corrected_or_reported(settings, cli):
    pool = Pool(settings)
    topics = [NewTopic(pool.topics.decisions, 1, 3), NewTopic(pool.topics.commands, 1, 1)]
    pool.administer(lambda admin: admin.create_topics(topics))
    assert len(dangers(settings, pool.described(pool.topics.decisions))) == 3  # retention, and the two below

    said = cli("pool", "create").stderr

    wait_until(lambda: copies(pool, pool.topics.decisions) == (3, "2", "false"))
    assert f"{pool.topics.commands} has a replication factor of 1, not 3" in said
    assert pool.described(pool.topics.commands).configs["flush.messages"] == "1"


def test_a_pool_is_deleted_only_after_a_yes_and_no_service_or_client_brings_it_back(
    settings, pool, cli, services, start_allocator
):
    def topics():
        return [name for name in pool.administer(lambda admin: admin.list_topics()) if pool.name in name]

    allocator, projector = start_allocator(), services.start("projector")
    pool.ask(host())
    projector.wait_until(lambda: "built the view" in projector.output())
    with BlockingClient(settings) as client, Redis.from_url(settings.redis) as redis:
        client.submit(Tick())
        for answer in ("", "n\n"):
            assert cli("pool", "delete", pool.name, input=answer, check=False).returncode == 1
        assert len(topics()) == 3 and redis.keys(f"{settings.topic_prefix}:*")

        cli("pool", "delete", pool.name, input="y\n")

        with pytest.raises(AllotterError):
            client.submit(Tick(), timeout=3)  # by when every client has asked after its topics again
        wait_until(lambda: allocator.metric("allotter_pool_role", pool=pool.name, role="owner") is None)
        assert topics() == redis.keys(f"{settings.topic_prefix}:*") == []
    assert "has no pool" in cli("pool", "delete", pool.name, "--yes", check=False).stderr
