"""The context's roles, as functions for the report."""

from shardwise.checks.context import Context

role_in, is_given_in = Context.role, Context.is_role_given
