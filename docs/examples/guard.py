from hookport import Decision, Policy, UserPromptSubmit, deny, guards

policy = Policy()
policy.include(guards.no_force_push())
policy.include(guards.protect_paths(".env*"))


@policy.on(UserPromptSubmit)
def no_keys(event: UserPromptSubmit) -> Decision | None:
    return deny("that prompt holds a private key") if "PRIVATE KEY" in event.prompt else None
