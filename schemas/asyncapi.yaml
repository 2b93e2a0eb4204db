asyncapi: 3.0.0
info:
  title: allotter
  version: 1.0.0
  description: 'An event-sourced allocator for clusters. Each pool has its own topics, of one partition each, and
    every record is one CloudEvents 1.0 event in JSON, of up to 8 MiB. The operations are the allocator''s: it receives
    commands, and sends decisions. The codes of a decision''s `reason` are in reason-codes.json.'
  license:
    name: Apache-2.0
defaultContentType: application/cloudevents+json
servers:
  local:
    host: 127.0.0.1:9092
    protocol: kafka
channels:
  commands:
    address: allotter.{pool}.commands
    description: 'Any producer may write here; keys are not read. A command may also come in binary mode, with its
      attributes in `ce_` headers and its `data` as the value. An unknown field in `data` is an error. Every record
      gets exactly one decision with `reply: true`, whose `causesource` and `causeid` are the command''s `source`
      and `id`. A duplicate''s reply is `command.ignored`, with the id of the first reply in `reason.first_reply`.'
    parameters:
      pool:
        description: The pool's name.
        default: default
    bindings:
      kafka:
        partitions: 1
    messages:
      pool.configure:
        name: allotter.pool.configure
        summary: Each entry given replaces that entry, and null deletes it. `queues` is the whole tree.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./pool.configure.schema.json
      queue.configure:
        name: allotter.queue.configure
        summary: Make one queue, or change only these fields, and in a quota only these types. Null deletes a field
          or a type.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./queue.configure.schema.json
      clock.tick:
        name: allotter.clock.tick
        summary: Only moves time.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./clock.tick.schema.json
      inventory.update:
        name: allotter.inventory.update
        summary: 'The whole present state of one host, or of one provider that hosts share.


          If it would revoke work, and the last report had another `source`, it needs `replace`.'
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./inventory.update.schema.json
      inventory.remove:
        name: allotter.inventory.remove
        summary: Forget everything about a host.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./inventory.remove.schema.json
      host.configure:
        name: allotter.host.configure
        summary: The operator's labels, traits and taints, which outlive reports. Each field given replaces the
          last.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./host.configure.schema.json
      host.drain:
        name: allotter.host.drain
        summary: Stop placing on a host or a provider's path; with a deadline, also end what runs there by then.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./host.drain.schema.json
      host.resume:
        name: allotter.host.resume
        summary: End the drain of this same path.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./host.resume.schema.json
      reservation.create:
        name: allotter.reservation.create
        summary: Set free resources of one host aside for a role.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./reservation.create.schema.json
      reservation.delete:
        name: allotter.reservation.delete
        summary: Return a dynamic reservation to where it was taken from.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./reservation.delete.schema.json
      allocation.request:
        name: allotter.allocation.request
        summary: Ask for resources.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./allocation.request.schema.json
      allocation.adopt:
        name: allotter.allocation.adopt
        summary: Record work that already runs. Rejected unless it fits there.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./allocation.adopt.schema.json
      allocation.renew:
        name: allotter.allocation.renew
        summary: Run a lease again from now.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./allocation.renew.schema.json
      allocation.release:
        name: allotter.allocation.release
        summary: End an allocation, or withdraw a waiting request. With `names`, all go before anything else is
          granted.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./allocation.release.schema.json
      request.dry_run:
        name: allotter.request.dry_run
        summary: Ask what answer a request would get. Nothing changes.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./request.dry_run.schema.json
      request.explain:
        name: allotter.request.explain
        summary: Ask why a request waits now.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./request.explain.schema.json
      booking.create:
        name: allotter.booking.create
        summary: Set room aside for a queue, for a period. Rejected unless the promise can be kept.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./booking.create.schema.json
      booking.delete:
        name: allotter.booking.delete
        summary: Give a booking up. With `if_queue`, only if it is of that queue or one beneath it.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./booking.delete.schema.json
      maintenance.create:
        name: allotter.maintenance.create
        summary: Take the selected hosts out of service for a period.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./maintenance.create.schema.json
      maintenance.delete:
        name: allotter.maintenance.delete
        summary: Call a maintenance window off, or end it early.
        correlationId:
          location: $message.payload#/id
        payload:
          $ref: ./maintenance.delete.schema.json
  decisions:
    address: allotter.{pool}.decisions
    description: The source of truth. Read it with `isolation.level=read_committed`, and ignore the fields, types
      and reason codes that you do not know. A position is a decision's `id`, which is not a Kafka offset.
    parameters:
      pool:
        description: The pool's name.
        default: default
    bindings:
      kafka:
        partitions: 1
    messages:
      allocation.granted:
        name: allotter.allocation.granted
        summary: Placed, or adopted. `alternative` is the index of the one used. `reason` is a limit that an adoption
          passes.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./allocation.granted.schema.json
      allocation.queued:
        name: allotter.allocation.queued
        summary: 'Not placed: `reason` says what it lacks.'
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./allocation.queued.schema.json
      allocation.denied:
        name: allotter.allocation.denied
        summary: 'Not placed: `reason` says what it lacks.'
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./allocation.denied.schema.json
      allocation.renewed:
        name: allotter.allocation.renewed
        summary: The lease runs again. With a `deadline`, the allocation is still under notice.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./allocation.renewed.schema.json
      allocation.released:
        name: allotter.allocation.released
        summary: Ended as asked. A request that was still waiting has no `members`.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./allocation.released.schema.json
      allocation.revoking:
        name: allotter.allocation.revoking
        summary: It ends at `deadline`, the first of its `notices` to fall due.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./allocation.revoking.schema.json
      allocation.reprieved:
        name: allotter.allocation.reprieved
        summary: Its last notice is withdrawn.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./allocation.reprieved.schema.json
      allocation.revoked:
        name: allotter.allocation.revoked
        summary: Ended by the service.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./allocation.revoked.schema.json
      notices.changed:
        name: allotter.notices.changed
        summary: An allocation's notices changed, but not the deadline in force.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./notices.changed.schema.json
      work.deferred:
        name: allotter.work.deferred
        summary: All that commands have left undone for lack of steps. The next tick goes on with it.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./work.deferred.schema.json
      room.kept:
        name: allotter.room.kept
        summary: 'Room is set aside for a waiting request: a hold, or with `victims`, the room they are to leave.'
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./room.kept.schema.json
      room.dropped:
        name: allotter.room.dropped
        summary: The room kept for a request is open again, and the request still waits.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./room.dropped.schema.json
      pool.configured:
        name: allotter.pool.configured
        summary: What was accepted, in the form of the command.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./pool.configured.schema.json
      inventory.updated:
        name: allotter.inventory.updated
        summary: A report was accepted. One that changes nothing is not repeated in `report`, nor a `source` as
          before.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./inventory.updated.schema.json
      inventory.removed:
        name: allotter.inventory.removed
        summary: The CloudEvent allotter.inventory.removed.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./inventory.removed.schema.json
      host.configured:
        name: allotter.host.configured
        summary: The CloudEvent allotter.host.configured.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./host.configured.schema.json
      host.draining:
        name: allotter.host.draining
        summary: The CloudEvent allotter.host.draining.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./host.draining.schema.json
      host.resumed:
        name: allotter.host.resumed
        summary: The CloudEvent allotter.host.resumed.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./host.resumed.schema.json
      host.silent:
        name: allotter.host.silent
        summary: The CloudEvent allotter.host.silent.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./host.silent.schema.json
      reservation.created:
        name: allotter.reservation.created
        summary: The CloudEvent allotter.reservation.created.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./reservation.created.schema.json
      reservation.deleted:
        name: allotter.reservation.deleted
        summary: The CloudEvent allotter.reservation.deleted.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./reservation.deleted.schema.json
      booking.created:
        name: allotter.booking.created
        summary: A whole booking. `members` is its room, which counts as `charge`. `reason` says what a short one
          lacks.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./booking.created.schema.json
      booking.moved:
        name: allotter.booking.moved
        summary: A whole booking. `members` is its room, which counts as `charge`. `reason` says what a short one
          lacks.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./booking.moved.schema.json
      booking.short:
        name: allotter.booking.short
        summary: A whole booking. `members` is its room, which counts as `charge`. `reason` says what a short one
          lacks.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./booking.short.schema.json
      booking.starting:
        name: allotter.booking.starting
        summary: The CloudEvent allotter.booking.starting.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./booking.starting.schema.json
      booking.started:
        name: allotter.booking.started
        summary: The CloudEvent allotter.booking.started.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./booking.started.schema.json
      booking.ended:
        name: allotter.booking.ended
        summary: The CloudEvent allotter.booking.ended.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./booking.ended.schema.json
      booking.deleted:
        name: allotter.booking.deleted
        summary: The CloudEvent allotter.booking.deleted.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./booking.deleted.schema.json
      maintenance.created:
        name: allotter.maintenance.created
        summary: '`selected` counts the hosts that `where` selects now. Any that it comes to select are covered
          too.'
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./maintenance.created.schema.json
      maintenance.starting:
        name: allotter.maintenance.starting
        summary: The CloudEvent allotter.maintenance.starting.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./maintenance.starting.schema.json
      maintenance.started:
        name: allotter.maintenance.started
        summary: The CloudEvent allotter.maintenance.started.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./maintenance.started.schema.json
      maintenance.ended:
        name: allotter.maintenance.ended
        summary: The CloudEvent allotter.maintenance.ended.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./maintenance.ended.schema.json
      maintenance.deleted:
        name: allotter.maintenance.deleted
        summary: The CloudEvent allotter.maintenance.deleted.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./maintenance.deleted.schema.json
      timer.postponed:
        name: allotter.timer.postponed
        summary: Deciding a deadline of the thing of this name made the allocator fail. It is tried again at `until`.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./timer.postponed.schema.json
      request.explained:
        name: allotter.request.explained
        summary: '`place` counts from 1 among the `waiting` requests of its queue. `holds` names the hosts kept
          for it.'
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./request.explained.schema.json
      request.previewed:
        name: allotter.request.previewed
        summary: The answer that a real request would get, and the allocations that it would evict.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./request.previewed.schema.json
      command.rejected:
        name: allotter.command.rejected
        summary: Nothing changed. `command` is the type of the event, if it could be read.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./command.rejected.schema.json
      command.ignored:
        name: allotter.command.ignored
        summary: Nothing changed. `command` is the type of the event, if it could be read.
        correlationId:
          location: $message.payload#/causeid
        payload:
          $ref: ./command.ignored.schema.json
operations:
  receiveCommands:
    action: receive
    channel:
      $ref: '#/channels/commands'
    reply:
      channel:
        $ref: '#/channels/decisions'
  sendDecisions:
    action: send
    channel:
      $ref: '#/channels/decisions'
