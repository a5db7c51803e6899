"""The one Numba decorator, and a kernel cache that is safe to share between jobs.

Numba's own cache goes stale when a callee in another file changes, crashes on a read-only
install or a truncated index, and lets concurrent first runs mix up their files.
"""

import contextlib
import functools
import getpass
import hashlib
import inspect
import logging
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_DIGEST_SIZE = hashlib.sha256().digest_size
# Callees inherit their first caller's options unless every one is spelt out.
_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": False,
    "forceinline": False,
    "_nrt": True,
}
# Sums may be reordered so that they vectorise, but infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and keep the machine code on disk."""
    return _dispatcher(function)


def reducing_kernel(function: Function) -> Function:
    """A kernel whose floating-point sums may be reordered into vector lanes."""
    return _dispatcher(function, fastmath=_FAST_MATH)


def inline(function: Function) -> Function:
    """A helper that only kernels call, compiled into each of them.

    It counts no references, which is what makes passing arrays to it free, so it can neither
    allocate an array nor return one.
    """
    return _dispatcher(function, forceinline=True, no_cpython_wrapper=True, _nrt=False)


def _dispatcher(function: Any, **options: Any) -> Any:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    return _Kernel(function, targetoptions=_OPTIONS | options)


class _Kernel(CPUDispatcher):
    def __init__(self, function: FunctionType, targetoptions: dict[str, Any]) -> None:
        # As text now, because Numba rewrites the options when it compiles.
        self._options = repr([(key, _ordered(value)) for key, value in targetoptions.items()])
        super().__init__(function, targetoptions=targetoptions)
        self._cache = _Cache(self)

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of this kernel's code, and of every kernel and constant that it uses."""
        function: Any = self.py_func
        parts: list[Any] = [function.__module__, function.__qualname__, function.__defaults__]
        parts += [
            self._options,
            *_describe_code(function.__code__, function),
        ]
        parts += [_describe(cell.cell_contents) for cell in function.__closure__ or ()]
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def compile(self, sig: Any) -> Any:
        # Jobs that start together wait for the first to compile, then load its code.
        with global_compiler_lock, self._cache.lock_if_missing(sig):
            return super().compile(sig)


def _ordered(value: Any) -> Any:
    """A set's order changes from process to process."""
    return sorted(value, key=repr) if isinstance(value, set | frozenset) else value


def _describe_code(code: CodeType, function: FunctionType) -> Iterator[Any]:
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        if inspect.iscode(constant):
            yield from _describe_code(constant, function)
        else:
            yield _ordered(constant)
    for name in code.co_names:
        value = function.__globals__.get(name)
        if not isinstance(value, ModuleType):
            yield _describe(value)
        elif value.__name__.startswith("hmmgene"):
            yield [_describe(getattr(value, member, None)) for member in code.co_names]


def _describe(value: Any) -> Any:
    if isinstance(value, _Kernel):
        return value.fingerprint
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if callable(value):
        source = inspect.unwrap(value)
        if inspect.isfunction(source):  # an intrinsic or an overload
            return Path(source.__code__.co_filename).read_bytes()
        return getattr(value, "_fields", None)
    return value


class _Cache(caching.NullCache):
    """One checksummed file for each kernel, signature and CPU, replaced atomically."""

    def __init__(self, owner: _Kernel) -> None:
        self._owner = owner

    def _path(self, sig: Any) -> Path:
        machine = cpu_target.target_context.codegen().magic_tuple()
        versions = sys.version, numba.__version__, np.__version__
        checks = numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
        types = [(str(argument), getattr(argument, "fields", None)) for argument in sig]
        parts = self._owner.fingerprint, types, machine, versions, checks
        key = hashlib.sha256(repr(parts).encode())
        return cache_folder() / f"{self._owner.py_func.__name__}-{key.hexdigest()[:24]}"

    @contextlib.contextmanager
    def lock_if_missing(self, sig: Any) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            # Entries are whole with or without the lock, which some file systems refuse.
            with contextlib.suppress(OSError, NotImplementedError):
                path = self._path(sig)
                if not path.exists():
                    from filelock import FileLock

                    stack.enter_context(FileLock(path.with_suffix(".lock"), timeout=120))
            yield

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(OSError):
            stored = self._path(sig).read_bytes()
            digest, payload = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
            if hashlib.sha256(payload).digest() == digest:
                # Numba would load all its lowering rules here, which only compiling needs.
                rtsys.initialize(target_context)
                return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            return
        payload = serialize.dumps(cres._reduce())
        with contextlib.suppress(OSError):  # a full disk costs only the next run's time
            path = self._path(sig)
            draft = path.with_suffix(f".{os.urandom(8).hex()}")
            draft.write_bytes(hashlib.sha256(payload).digest() + payload)
            draft.replace(path)


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("hmmgene").info("compiling kernels for this CPU; later runs skip this step")


@functools.cache
def cache_folder() -> Path:
    """`$HMMGENE_CACHE` or the user's cache, else a private folder among the temporary files."""
    preferred = Path(os.environ.get("HMMGENE_CACHE") or user_cache_path("hmmgene"))
    with contextlib.suppress(OSError):
        preferred.mkdir(parents=True, exist_ok=True)
        if os.access(preferred, os.W_OK):
            return preferred
    spare = Path(tempfile.gettempdir(), f"hmmgene-{getpass.getuser()}")
    spare.mkdir(mode=0o700, exist_ok=True)
    if spare.stat().st_uid != os.getuid():  # the cache holds code, so it must be our own
        raise PermissionError(spare)
    return spare
